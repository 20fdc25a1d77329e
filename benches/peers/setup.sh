#!/usr/bin/env bash
# Builds the PCL peer and installs the Python ones, all under target/peers.
# Needs python3 with venv, g++, and Debian's libpcl-dev, libpng-dev and liblz4-dev.
set -euo pipefail
here=$(dirname "$0")
peers=$here/../../target/peers
mkdir -p "$peers"
if [ ! "$peers/pcl_tabletop" -nt "$here/pcl_tabletop.cpp" ]; then
  "$here/build_pcl.sh" "$peers/pcl_tabletop"
fi
if [ ! -e "$peers/installed" ]; then
  python3 -m venv "$peers/venv"
  "$peers/venv/bin/pip" install --quiet numpy scipy pillow spams-bin torch transformers
  touch "$peers/installed"
fi
