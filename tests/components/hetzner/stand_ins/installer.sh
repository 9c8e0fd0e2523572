#!/bin/sh
# Stands in for the k3s installer.
echo "install $1 $INSTALL_K3S_VERSION" >>"$STATE/calls"
echo "$INSTALL_K3S_VERSION" >"$STATE/version"
ln -sf "$STAND_INS/tool.sh" "$STATE/bin/k3s"
