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
