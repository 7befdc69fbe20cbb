# shellcheck shell=sh
# What the scripts that make a wheel share. They set $here to this folder before they read it.

pinned_engine() {
    sed -n 's/^#define LIBRARY_VERSION "\(.*\)"/\1/p' "${here:?}/../src/engine/pins.h"
}

# As Python's installers spell it: 26.7.3-stable.1 is 26.7.3.1.
engine_wheel_version() {
    pinned_engine | sed 's/-stable//'
}

# The tag of the newest glibc that any of these files asks for. Installers know none before 2.5.
platform_tag() {
    minor=$({ echo 5; objdump -p "$@" | sed -n 's/.* GLIBC_2\.\([0-9]*\).*/\1/p'; } | sort -n | tail -n 1)
    echo "manylinux_2_${minor}_$(uname -m)"
}

# pack_wheel TREE NAME-VERSION PLATFORM_TAG OUTPUT_FOLDER ZIP_DEFLATED|ZIP_STORED
# The command "wheel pack" would do, but it always compresses.
pack_wheel() {
    cat >"$1/$2.dist-info/WHEEL" <<END
Wheel-Version: 1.0
Generator: packaging/wheel.sh
Root-Is-Purelib: false
Tag: py3-none-$3
END
    mkdir -p "$4"
    "${PYTHON:-python3}" - "$1" "$4/$2-py3-none-$3.whl" "$5" <<'END'
import sys, zipfile
from wheel.wheelfile import WheelFile
with WheelFile(sys.argv[2], "w", getattr(zipfile, sys.argv[3])) as wheel:
    wheel.write_files(sys.argv[1])
END
}
