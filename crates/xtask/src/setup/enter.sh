#!/bin/sh
# Runs a command with the programs and libraries of the @NAME@ root.
# All else is the host's: the environment, working directory, devices and files.
root="$(dirname "$0")/roots/@NAME@"
exec bwrap --die-with-parent --dev-bind / / \
    --ro-bind "$root/usr" /usr \
    --ro-bind "$root/etc" /etc \
    --ro-bind "$root/var/lib/dpkg" /var/lib/dpkg \
    --ro-bind /etc/passwd /etc/passwd \
    --ro-bind /etc/group /etc/group \
    -- "$@"
