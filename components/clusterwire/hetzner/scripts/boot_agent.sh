# shellcheck shell=bash
# The first boot of every agent, static or autoscaled.
main() {
  sync_ssh_keys
  write_identity
  hide_metadata_from_pods k3s-agent
  run_user_script
  converge agent k3s-agent agent_is_ready
}
