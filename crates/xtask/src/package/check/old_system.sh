# shellcheck shell=bash
# Unpacks the tarball for a system whose only C library is that of $SYSROOT.

# Keeps the trace of a function out of the errors that its caller collects.
exec {BASH_XTRACEFD}>&2

mkdir -p old
tar --extract --file package.tar.gz --directory old --strip-components=1

# Runs a command there, after any options for bwrap. Other libraries come from $LIBRARIES.
on_old_system() {
    bwrap --die-with-parent --dev /dev --ro-bind /proc /proc --ro-bind /sys /sys --tmpfs /tmp \
        --ro-bind "$SYSROOT/lib64" /lib64 --ro-bind "$LIBRARIES" /usr/lib64 \
        --ro-bind "$SYSROOT/usr/bin" /usr/bin --ro-bind old /opt/gcn --bind . /work --chdir /work \
        --clearenv --setenv PATH /opt/gcn/bin:/usr/bin --setenv LD_BIND_NOW 1 "$@"
}

on_old_system getconf GNU_LIBC_VERSION | grep --line-regexp "$GLIBC"
