# For the tests: makes a signed archive in debian/, whose lists expire at $1, and keyring.gpg.
valid_until=$1
export GNUPGHOME=$PWD/gnupg
mkdir -m 700 gnupg
trap 'gpgconf --kill gpg-agent' EXIT
gpg --batch --passphrase '' --quick-generate-key archive ed25519 sign never
gpg --export >keyring.gpg

# Arguments: a package, a directory, a name, and 1 or 2 for an ELF file of 32 or 64 bits.
library() {
    mkdir -p "$1/$2"
    printf "\\177ELF\\00$4%s" "$3" >"$1/$2/$3.0.0"
    ln -s "$3.0.0" "$1/$2/$3"
}

# Arguments: a package, its version and its suite.
publish() {
    mkdir -p "$1/DEBIAN" debian/pool "debian/dists/$3/main/binary-amd64"
    chmod 755 "$1/DEBIAN"
    printf 'Package: %s\nVersion: %s\nArchitecture: amd64\nMaintainer: -\nDescription: -\n' \
        "$1" "$2" >"$1/DEBIAN/control"
    file=pool/$1.deb
    dpkg-deb --build "$1" "debian/$file"
    cd debian
    list=dists/$3/main/binary-amd64/Packages
    cat "../$1/DEBIAN/control" - >"$list" <<END
Filename: $file
Size: $(wc -c <"$file")
SHA256: $(sha256sum <"$file" | cut -d' ' -f1)
END
    cat >"dists/$3/Release" <<END
Codename: $3
Date: $(date -Ru -d '2 days ago')
Valid-Until: $(date -Ru -d "$valid_until")
Architectures: amd64
Components: main
SHA256:
 $(sha256sum <"$list" | cut -d' ' -f1) $(wc -c <"$list") main/binary-amd64/Packages
END
    gpg --batch --clearsign --output "dists/$3/InRelease" "dists/$3/Release"
    cd ..
}

library gcc-snapshot usr/lib/gcc-snapshot/lib32 libgomp.so.1 1
library gcc-snapshot usr/lib/gcc-snapshot/lib libgomp.so.1 2
library gcc-snapshot usr/lib/gcc-snapshot/lib libgomp-plugin-gcn.so.1 2
library libhsa-runtime64-1 usr/lib/x86_64-linux-gnu libhsa-runtime64.so.1 2
publish gcc-snapshot 1:20261020-1 sid
publish libhsa-runtime64-1 7.2.4-1 experimental
