# shellcheck shell=bash
# All packages work wherever they are unpacked, with no variable set. rpm.sh has unpacked the RPM.

lintian --fail-on error package.deb

# No file is also in Debian's plugin package.
dpkg-deb --fsys-tarfile package.deb | tar --list | cut -c2- | sort > ours
test -z "$(dpkg --listfiles libgomp-plugin-amdgcn1 | sort | comm -12 - ours)"

dpkg-deb --extract package.deb "unpacked deb"
mkdir tarball
tar --extract --file package.tar.gz --directory tarball --strip-components=1

for prefix in "$PWD/unpacked deb/usr" "$PWD/unpacked rpm/usr" "$PWD/tarball"; do
    bin=$prefix/bin
    # gcn-emu keeps a link in the cache directory when its path has a space.
    emulated=(env --ignore-environment HOME="$PWD" "$bin/gcn-emu" --)

    "${emulated[@]}" "$bin/gcn-offload" run -- ./openmp 2> errors | grep 'on the GPU'
    diff /dev/null errors
    "${emulated[@]}" "$bin/gcn-offload" run -- "$bin/gcn-offload" doctor ./openmp |
        grep "$prefix/.*(ours"
    "${emulated[@]}" "$bin/gcn-run" ./bare argument | grep argument

    test -s "$prefix/include/libgomp-plugin.h"
    for tool in gcn-emu gcn-offload gcn-run; do
        "$bin/$tool" --version | grep "^$tool [0-9]"
        "$bin/$tool" --help | grep '^Example'
        zcat --force "$prefix/share/man/man1/$tool".1* | grep "^\.TH $tool"
        bash -c 'source "$0" && complete -p "$1"' \
            "$prefix/share/bash-completion/completions/$tool" "$tool"
        test -s "$prefix"/share/zsh/*/"_$tool"
        test -s "$prefix/share/fish/vendor_completions.d/$tool.fish"
    done
done
