# shellcheck shell=bash
METADATA=http://169.254.169.254/hetzner/v1/metadata

metadata() {
  curl -fsS --max-time 5 --noproxy '*' "$METADATA/$1"
}

# Sets ADDRESS and MAC, once Hetzner has attached the network. That happens after boot.
find_attachment() {
  local found
  found=$(metadata private-networks | awk -v id="$NETWORK_ID" '
    /^- / { entry++; sub(/^- /, "") }
    { value[entry, $1] = $2 }
    END {
      for (e = 1; e <= entry; e++)
        if (value[e, "network_id:"] == id) print value[e, "ip:"], value[e, "mac_address:"]
    }') || return 1
  read -r ADDRESS MAC <<<"$found"
  [ -n "$ADDRESS" ] && [ -n "$MAC" ]
}

# Sets INTERFACE. Its name depends on the server type, so the MAC finds it.
find_interface() {
  INTERFACE=$(ip -o link show | awk -F': ' -v mac="${MAC,,}" 'index($0, mac) { print $2 }')
  [ -n "$INTERFACE" ]
}

has_address() {
  find_interface && [[ $(ip -4 -o addr show dev "$INTERFACE") == *" $ADDRESS/"* ]]
}

start_dhcp() {
  put /etc/systemd/network/05-clusterwire.network <<END
[Match]
MACAddress=$MAC
[Network]
DHCP=ipv4
[DHCPv4]
UseMTU=true
END
  chmod 644 "$ROOT/etc/systemd/network/05-clusterwire.network"
  systemctl enable --now systemd-networkd
  networkctl reload
}

read_metadata() {
  SERVER_ID=$(metadata instance-id) && SERVER_NAME=$(metadata hostname)
}

# A providerID is written once. A node that cannot learn its own must not register at all.
write_identity() {
  [ ! -f "$ROOT/etc/rancher/k3s/config.yaml.d/10-identity.yaml" ] || return 0
  retry 30 read_metadata || fail "the metadata service does not answer."
  [[ $SERVER_ID =~ ^[0-9]+$ ]] || fail "the metadata service gave no numeric server id."
  [[ $SERVER_NAME =~ ^[a-z0-9][-a-z0-9.]*$ ]] || fail "the metadata service gave no server name."
  retry 150 find_attachment || fail "network $NETWORK_ID was not attached within five minutes."
  retry 60 find_interface || fail "no interface has the private network's MAC, $MAC."
  if ! retry 10 has_address; then
    start_dhcp
    retry 60 has_address || fail "$INTERFACE did not get its address, $ADDRESS."
  fi
  put /etc/rancher/k3s/config.yaml.d/10-identity.yaml <<END
node-name: "$SERVER_NAME"
node-ip: "$ADDRESS"
flannel-iface: "$INTERFACE"
kubelet-arg+:
  - provider-id=hcloud://$SERVER_ID
END
}

install_nftables() {
  apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy install nftables
}

# User data holds a token or a host key. Only forwarded traffic, which is that of pods, is
# dropped. The unit loads the rule before each start, so that no pod ever runs without it.
hide_metadata_from_pods() {
  command -v nft >/dev/null || retry 30 install_nftables || fail "cannot install nftables."
  put /etc/clusterwire/metadata.nft <<END
table inet clusterwire
delete table inet clusterwire
table inet clusterwire {
  chain metadata {
    type filter hook forward priority -10; policy accept;
    ip daddr 169.254.169.254 drop
  }
}
END
  put "/etc/systemd/system/$1.service.d/metadata.conf" <<END
[Service]
ExecStartPre=$(command -v nft) -f /etc/clusterwire/metadata.nft
END
}

run_user_script() {
  local script=$ROOT/etc/clusterwire/user-data
  [ -f "$script" ] && [ ! -f "$script.done" ] || return 0
  "$script" || fail "userData failed, so k3s was not started."
  touch "$script.done"
}
