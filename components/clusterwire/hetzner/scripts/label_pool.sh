# shellcheck shell=bash
# Runs on a server. A kubelet sets labels and taints only when it first registers, so edits
# reach running nodes from here. A ConfigMap remembers the last ones, so that they can be removed.
recorded() {
  k3s kubectl -n kube-system get configmap "$RECORD" --ignore-not-found -o "jsonpath={.data.$1}"
}

label_node() {
  local item present
  for item in $OLD_LABELS; do
    [[ " $LABELS" == *" ${item%%=*}="* ]] || k3s kubectl label "$1" "${item%%=*}-"
  done
  for item in $LABELS; do
    k3s kubectl label --overwrite "$1" "$item"
  done
  present=$(k3s kubectl get "$1" -o 'jsonpath={range .spec.taints[*]} {.key}={.value}:{.effect}{end}')
  for item in $OLD_TAINTS; do
    if [[ " $TAINTS " != *" $item "* && "$present " == *" $item "* ]]; then
      k3s kubectl taint node "${1#node/}" "${item%%=*}:${item##*:}-"
    fi
  done
  for item in $TAINTS; do
    k3s kubectl taint --overwrite node "${1#node/}" "$item"
  done
}

main() {
  local node nodes
  OLD_LABELS=$(recorded labels)
  OLD_TAINTS=$(recorded taints)
  nodes=$(k3s kubectl get nodes -l "$SELECTOR" -o name)
  for node in $nodes; do
    label_node "$node"
  done
  k3s kubectl -n kube-system create configmap "$RECORD" --dry-run=client -o yaml \
    --from-literal="labels=$LABELS" --from-literal="taints=$TAINTS" | k3s kubectl apply -f -
}
