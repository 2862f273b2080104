# shellcheck shell=bash
# Runs in a fresh root, which it changes.

plugin() { gcn-emu -- gcn-offload doctor /mnt/openmp | grep '^Plugin'; }

# The package's dependencies are enough.
apt-get install --yes --quiet --no-install-recommends /mnt/package.deb
gcn-emu -- gcn-offload run -- /mnt/openmp | grep 'on the GPU'
gcn-emu -- gcn-run /mnt/bare argument | grep argument

apt-get install --yes --quiet --no-install-recommends libgomp-plugin-amdgcn1
plugin | grep "(GCC's)"

echo /usr/lib/libgomp-plugin-gcn/lib | tee /etc/ld.so.conf.d/00-libgomp-plugin-gcn.conf
ldconfig
plugin | grep '(ours'
gcn-emu -- env LD_DEBUG=libs /mnt/openmp 2> loader.log | grep 'on the GPU'
grep 'calling init: /usr/lib/libgomp-plugin-gcn/lib/libgomp-plugin-gcn.so.1' loader.log

rm /etc/ld.so.conf.d/00-libgomp-plugin-gcn.conf
ldconfig
plugin | grep "(GCC's)"
gcn-emu -- /mnt/openmp | grep 'on the GPU'

apt-get purge --yes --quiet libgomp-plugin-gcn
test ! -e /usr/lib/libgomp-plugin-gcn
test -z "$(dpkg --verify libgomp-plugin-amdgcn1)"
