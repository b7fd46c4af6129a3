# shellcheck shell=bash
# Installs what the tests need and this machine lacks. Sourced, from the repository's root.

say() { printf '%s: %s\n' "$0" "$*" >&2; }
fail() { say "$*"; exit 2; }
has() { command -v "$1" >/dev/null; }

install_packages() {
    (($#)) || return 0
    local as_root=()
    has apt-get || fail "install this system's equivalents of these Debian packages: $*"
    if ((EUID != 0)); then
        has sudo || fail "run this as root first: apt-get install $*"
        as_root=(sudo)
    fi
    say "installing with apt-get: $*"
    # A broken third-party source fails the update, and need not fail the installation.
    "${as_root[@]}" apt-get update -qq || say "apt-get update failed; going on with the old lists"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >&2 ||
        fail "could not install: $*"
}

has_libclang() {
    [[ -n ${LIBCLANG_PATH:-} ]] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null ||
        compgen -G '/usr/lib*/libclang.so*' >/dev/null
}

need_system_packages() {
    has cargo || fail "cargo is not on the PATH; https://rustup.rs installs Rust"
    local lacking=()
    has cc || lacking+=(build-essential)
    has pkg-config || lacking+=(pkg-config)
    has mpicc && has mpirun || lacking+=(libopenmpi-dev openmpi-bin)
    has h5pcc || has h5pcc.openmpi || [[ -n ${HDF5_DIR:-} ]] || lacking+=(libhdf5-openmpi-dev)
    has h5dump || lacking+=(hdf5-tools)
    has jq || lacking+=(jq)
    has_libclang || lacking+=(libclang-dev)
    python3 -c 'import ensurepip' 2>/dev/null || lacking+=(python3 python3-venv)
    install_packages "${lacking[@]}"

    # Where Debian has the serial libhdf5 too, plain `hdf5` names that one.
    local parallel
    if [[ -z ${HDF5_DIR:-} ]] && parallel=$(pkg-config --libs-only-L hdf5-openmpi 2>/dev/null) &&
        [[ $parallel != "$(pkg-config --libs-only-L hdf5 2>/dev/null)" ]]; then
        parallel=${parallel#-L}
        export HDF5_DIR=${parallel%% *}
    fi
}

# Puts a python3 first on the PATH that has all that these files of requirements list. It lives in
# target/, so nothing is added to the system's Python.
need_python_packages() {
    local environment=$PWD/target/python file
    if [[ ! -x $environment/bin/pip ]]; then
        python3 -m venv --clear "$environment" || fail "could not create $environment"
    fi
    for file; do
        local installed=$environment/${file//\//-}
        cmp -s "$file" "$installed" && continue
        say "installing into target/python with pip: $(grep -v '^#' "$file" | xargs)"
        "$environment/bin/pip" install -q --disable-pip-version-check -r "$file" ||
            fail "could not install what $file lists"
        cp "$file" "$installed"
    done
    export PATH=$environment/bin:$PATH
}

# Unpacks Debian's Slurm into target/slurm. Installing it would add users and enable daemons.
need_slurm() {
    local folder=$PWD/target/slurm package lacking=()
    has ip || lacking+=(iproute2)
    has script || lacking+=(bsdutils)
    for package in libhwloc15 libnuma1 liblz4-1 libreadline8 libpam0g libpmix-dev; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            lacking+=("$package")
    done
    install_packages "${lacking[@]}"
    [[ -d $folder ]] && return

    local packages=(slurmctld slurmd slurm-client slurm-wlm-basic-plugins) draft=$folder.partial
    say "unpacking into target/slurm: ${packages[*]}"
    rm -rf "$draft"
    mkdir -p "$draft"
    download() { (cd "$draft" && apt-get download -qq -o APT::Sandbox::User=root "${packages[@]}"); }
    download 2>/dev/null || { apt-get update -qq || true; download; } ||
        fail "could not download: ${packages[*]}"
    for package in "$draft"/*.deb; do
        dpkg-deb --extract "$package" "$draft"
        rm "$package"
    done
    # Debian's installation would make these links.
    for package in "$draft"/usr/sbin/*-wlm; do
        ln -s "${package##*/}" "${package%-wlm}"
    done
    mv "$draft" "$folder"
}
