# shellcheck shell=bash
# The RPM installs into a root of its own, "unpacked rpm", and can be verified and erased there.

root="$PWD/unpacked rpm"
mkdir "$root"
# rpm enters the root with chroot, and gives the files to the superuser.
in_root() { unshare --map-root-user rpm --root "$root" --dbpath /var/lib/rpm "$@"; }
# The root has no C library.
install() { in_root --install --nodeps "$PWD/package.rpm"; }

rpm --dbpath "$PWD/database" --checksig package.rpm | grep 'digests OK'
install

in_root --query --requires libgomp-plugin-gcn > requires
grep '^libc\.so\.6(GLIBC_' requires
in_root --query --licensefiles libgomp-plugin-gcn | grep LICENSE-MIT
# It does not pass for GCC's plugin.
in_root --query --provides libgomp-plugin-gcn > provides
test -z "$(grep '\.so' provides)"

in_root --verify --nodeps libgomp-plugin-gcn
echo >> "$root/usr/include/libgomp-plugin.h"
(in_root --verify --nodeps libgomp-plugin-gcn || true) | grep '^S.5.*libgomp-plugin.h'

in_root --erase libgomp-plugin-gcn
test -z "$(find "$root/usr" ! -type d -o -name '*gcn*')"
install
