# shellcheck shell=bash
# Runs on a server, for the nodes that SELECTOR and, if it is set, SERVER_ID pick.
nodes() {
  k3s kubectl get nodes -l "$SELECTOR" \
    -o 'jsonpath={range .items[*]}{.metadata.name}{" "}{.spec.providerID}{"\n"}{end}' |
    awk -v id="$SERVER_ID" 'id == "" || $2 == "hcloud://" id { print $1 }'
}

is_ready() {
  local node
  node=$(nodes) && [ -n "$node" ] &&
    k3s kubectl wait --for=condition=Ready --timeout=1s "node/$node" >/dev/null 2>&1
}

join() {
  retry 300 is_ready ||
    fail "server $SERVER_ID did not join in time. See its /var/log/cloud-init-output.log."
}

leave() {
  local marker found leaving
  # A destroy removes this DaemonSet first. Then there is nowhere to drain to.
  marker=$(k3s kubectl -n kube-system get daemonset "$MARKER" --ignore-not-found -o name)
  found=$(nodes)
  [ -n "$marker" ] && [ -n "$found" ] || return 0
  mapfile -t leaving <<<"$found"
  k3s kubectl drain "${leaving[@]}" --ignore-daemonsets --delete-emptydir-data \
    --skip-wait-for-delete-timeout=300 --timeout=30m ||
    fail "the drain did not finish, so nothing was deleted. Move the pods above, and run again."
  k3s kubectl delete node "${leaving[@]}" --ignore-not-found
}

main() {
  "$1"
}
