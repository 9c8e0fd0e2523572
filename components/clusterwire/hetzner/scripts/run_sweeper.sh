# shellcheck shell=sh
# Pulumi stores this text and replays it on destroy, perhaps in another checkout. So it looks
# for a Python now, from the project's folder. The sweeper itself comes on standard input.
venv=$(sed -n 's/^ *virtualenv: *//p' Pulumi.y*ml 2>/dev/null | sed 's/ #.*//' | tr -d "\"'\r")
for python in "${venv:-.venv}/bin/python" "${VIRTUAL_ENV:-venv}/bin/python" python3; do
  if "$python" -I -c 'import hcloud' </dev/null 2>/dev/null; then
    exec "$python" -I -
  fi
done
echo "clusterwire: no Python here has the hcloud package, so nothing was cleaned up." >&2
echo "Install the project's requirements, or activate its virtualenv, and run again." >&2
exit 1
