# shellcheck shell=bash
# Founds or joins the cluster, and later upgrades and reconfigures this server.
has_etcd_data() {
  [ -d "$ROOT/var/lib/rancher/k3s/server/db/etcd/member" ]
}

# Sets PEER.
find_peer() {
  for PEER in $PEERS; do
    curl -fsk --max-time 3 --noproxy '*' "https://$PEER:6443/ping" >/dev/null && return 0
  done
  return 1
}

# A replaced first server must join the others, and never found a second cluster beside them.
choose_cluster() {
  local file=/etc/rancher/k3s/config.yaml.d/20-cluster.yaml
  ! has_etcd_data || return 0
  if [ "$IS_FIRST" = true ] && [ ! -f "$ROOT/etc/clusterwire/has-peers" ] && ! retry 3 find_peer; then
    put $file <<<"cluster-init: true"
  else
    retry 150 find_peer || fail "no other server answers, so there is no cluster to join."
    put $file <<<"server: https://$PEER:6443"
  fi
}

server_is_ready() {
  k3s kubectl get --raw /readyz >/dev/null 2>&1
}

main() {
  # Warnings fail it too, and every step below checks what it needs.
  cloud-init status --wait >/dev/null || true
  refuse_unsafe_step
  if has_etcd_data && [ "$(installed_version)" != "$K3S_VERSION" ]; then
    # After a change of server type, k3s is still starting.
    retry 60 server_is_ready || true
    k3s etcd-snapshot save --name before-upgrade || fail "no snapshot could be taken, so k3s stays."
  fi
  sync_ssh_keys
  write_identity
  hide_metadata_from_pods k3s
  run_user_script
  choose_cluster
  write_config
  converge server k3s server_is_ready
}
