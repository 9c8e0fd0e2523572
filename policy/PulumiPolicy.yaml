description: Finds miswired autoscaling clusters before they deploy
runtime:
  name: python
  options:
    virtualenv: ../.venv
