# shellcheck shell=bash
installed_version() {
  if command -v k3s >/dev/null; then
    k3s --version | awk 'NR == 1 { print $3 }'
  fi
}

refuse_unsafe_step() {
  local now next
  now=$(installed_version)
  [ -n "$now" ] || return 0
  if [ "$(printf '%s\n' "$now" "$K3S_VERSION" | sort -V | tail -n 1)" != "$K3S_VERSION" ]; then
    fail "version: this node runs $now, and k3s cannot be downgraded. Set it back to $now."
  fi
  next=$(($(cut -d. -f2 <<<"$now") + 1))
  if [ "$(cut -d. -f2 <<<"$K3S_VERSION")" -gt "$next" ]; then
    fail "version: this node runs $now, and upgrades one minor at a time. Set it to 1.$next first."
  fi
}

# install_k3s server|agent. The installer checks the binary against the release's checksum.
install_k3s() {
  local installer=$ROOT/etc/clusterwire/install-k3s.sh
  mkdir -p "${installer%/*}"
  retry 10 curl -fsSL --max-time 60 -o "$installer" https://get.k3s.io ||
    fail "cannot download the k3s installer."
  (umask 022 && retry 3 env INSTALL_K3S_VERSION="$K3S_VERSION" INSTALL_K3S_SKIP_START=true \
    sh "$installer" "$1") || fail "cannot install k3s $K3S_VERSION. Is there such a release?"
}

# converge server|agent UNIT READY: restarts k3s only if its version or configuration changed.
# The stamp is written last, so a run that fails halfway is completed by the next.
converge() {
  local stamp=/etc/clusterwire/applied wanted
  wanted=$(cat - "$ROOT"/etc/rancher/k3s/config.yaml{,.d/*.yaml} <<<"$K3S_VERSION" | sha256sum)
  if [ "$(installed_version)" != "$K3S_VERSION" ] || [ ! -f "$ROOT$stamp" ]; then
    install_k3s "$1"
  fi
  if [ "$wanted" != "$(cat "$ROOT$stamp" 2>/dev/null)" ]; then
    systemctl daemon-reload
    # Pods keep running. A blocking start would wait for HCCM, which may not be there yet.
    systemctl stop "$2"
    systemctl start --no-block "$2"
  fi
  retry 300 "$3" || fail "k3s was not ready after ten minutes. See: journalctl -u $2"
  put "$stamp" <<<"$wanted"
}

# sshd reads this second file too, so the deploy key in the first is never touched.
sync_ssh_keys() {
  put /root/.ssh/authorized_keys2 <<<"$SSH_KEYS"
}

agent_is_ready() {
  systemctl is-active --quiet k3s-agent
}
