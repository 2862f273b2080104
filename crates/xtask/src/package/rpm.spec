# The files are built, stripped and laid out already.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
# RHEL 8 can read this, whichever rpm writes it.
%global _binary_payload w2.xzdio
%global _binary_filedigest_algorithm 8
%global _rpmformat 4

Name: %{package_name}
Version: %{package_version}
Release: 1
Summary: AMD GPU offload plugin for GCC's OpenMP and OpenACC
License: %{package_licence}
# Our private plugin must not satisfy a dependency on GCC's, which has the same SONAME.
AutoProv: no
# Not required, since clusters take ROCr and libgomp from modules. AMD's name is the second.
Recommends: (rocm-runtime or hsa-rocr)
Suggests: gcc-offload-amdgcn

%description
%{package_description}

%install
cp --archive %{_topdir}/usr %{buildroot}/
cd %{buildroot}/usr
mv share/zsh/vendor-completions share/zsh/site-functions
gzip --best --no-name --recursive share/man
chmod -R u=rwX,go=rX,g-s .

%files
/usr/bin/*
/usr/%{package_home}
/usr/include/*
/usr/share/bash-completion
/usr/share/fish
/usr/share/zsh
%doc /usr/share/man/man1/*
%dir /usr/share/doc/%{name}
%doc /usr/share/doc/%{name}/{ChangeLog,README.md,docs}
%license /usr/share/doc/%{name}/{LICENSE-APACHE,LICENSE-MIT,NOTICES}
