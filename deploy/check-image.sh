#!/usr/bin/env bash
# Builds the CPU image with no container engine and no registry, and has it correct a slide as
# compose would run it: as its own user, with no capabilities and a read-only root.
# Run it as root. It needs buildah, debootstrap, iproute2 and jq.
set -euo pipefail
script=$(realpath "$0")
cd "$(dirname "$script")/.."

buildah() { command buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs "$@"; }
export BUILDAH_ISOLATION=chroot

make_base() {
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
        bookworm "$work/base" >"$work/debootstrap.log"
    rm "$work"/base/var/cache/apt/archives/*.deb
    # Behind a proxy that signs its own certificates, pip must trust what this machine trusts.
    cp /etc/ssl/certs/ca-certificates.crt "$work/base/etc/ssl/certs/"
    printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$work/base/etc/pip.conf"
    local container
    container=$(buildah from scratch)
    buildah add --quiet "$container" "$work/base" /
    buildah config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$container"
    buildah commit --quiet --rm "$container" base
}

build_image() {
    # Only Docker's format keeps the health check. Debian's buildah needs DEVICE spelt out.
    buildah build --format docker --pull-never \
        --build-arg DEVICE=cpu --build-arg BASE=localhost/base \
        --ignorefile deploy/Dockerfile.dockerignore --file deploy/Dockerfile --tag stainqc .
}

# Sets the array of this name to the words that a jq filter takes from the image's configuration.
configured() {
    mapfile -t "$1" < <(buildah inspect --type image stainqc | jq -r ".Docker.config | $2 | .[]")
}

# buildah cannot run a container on a read-only root, so this enters its file system directly.
inside() {
    exec setpriv --no-new-privs unshare --root "$root" --wd "${setup[0]}" \
        --setuid "${setup[1]}" --setgid "${setup[2]}" \
        env -i "${variables[@]}" STAINQC_PASSWORD=only-for-this-check "$@"
}

run_main_job() {
    local root setup variables main health volume result=$work/results/slides/inked.tiff
    ip link set lo up
    root=$(buildah mount "$(buildah from --pull-never stainqc)")
    configured setup '[.WorkingDir] + (.User | split(":"))'
    configured variables .Env
    configured main '.Entrypoint + .Cmd'
    configured health '.Healthcheck.Test[1:]'
    mount --bind -o ro "$root" "$root"
    mount --rbind /dev "$root/dev"
    mount -t tmpfs tmpfs "$root/dev/shm"
    mount -t proc proc "$root/proc"
    mount --bind -o ro /sys "$root/sys"
    for volume in inbox results cache tmp; do
        # A new volume takes its owner from the image, as it does under Docker.
        cp -a "$root/$volume" "$work"
        mount --bind "$work/$volume" "$root/$volume"
    done

    (inside python -c "import os, wsidicom
from stainqc.testing import Stroke, make_slide
assert os.getuid() == 10001 and os.statvfs('/').f_flag & os.ST_RDONLY
make_slide('/tmp/inked.tiff', width=2048, height=1536, ink=[Stroke(width_um=200)])")
    mv "$work/tmp/inked.tiff" "$work/inbox"
    mount -o remount,bind,ro "$root/inbox"
    find "$work/cache" -mindepth 1 -delete

    inside "${main[@]}" &
    local daemon=$! deadline=$((SECONDS + 300))
    until jq -e '.corrected.state == "written"' "$result/report.json" >/dev/null 2>&1; do
        kill -0 "$daemon"
        ((SECONDS < deadline))
        sleep 1
    done
    jq -e '.verdict == "pass" and (.corrected.corrections | length) == 2' "$result/report.json"
    [ "$(stat -c %u "$result/corrected.tiff")" = 10001 ]
    (inside "${health[@]}")
    (inside stainqc status --out /results)
    kill "$daemon"
    wait "$daemon"
    echo "The image ($(du -smx "$root" | cut -f1) MB) corrected a slide and stopped cleanly."
}

if [ "${1-}" = --run-in ]; then
    work=$2
    run_main_job
else
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    make_base
    build_image
    # Its mounts, its port and its processes all end with these namespaces.
    unshare --mount --net --pid --fork --mount-proc "$script" --run-in "$work"
fi
