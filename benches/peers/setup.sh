#!/usr/bin/env bash
# Builds the C++ peers and installs the Python ones, all under target/peers.
# Needs python3 with venv, g++, and Debian's libpcl-dev, libvlfeat-dev, libpng-dev and liblz4-dev.
set -euo pipefail
here=$(dirname "$0")
peers=$here/../../target/peers
mkdir -p "$peers"
for program in pcl_tabletop local_features; do
  if [ ! "$peers/$program" -nt "$here/$program.cpp" ]; then
    "$here/build_pcl.sh" "$peers/$program"
  fi
done
if [ ! "$peers/installed" -nt "$0" ]; then
  python3 -m venv "$peers/venv"
  "$peers/venv/bin/pip" install --quiet numpy scipy cvxpy pillow spams-bin torch transformers onnx onnxruntime
  touch "$peers/installed"
fi
