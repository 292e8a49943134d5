//! The names of the settings that nodepack acts on. `Catalog::path_of` gives their places in a file.

use crate::syntax::toml::Path;

pub const PLUGINS: &str = "plugins";
/// The plugin that serves the CRI. Up to config version 2 it has all of the CRI's settings.
pub const CRI: &str = "io.containerd.grpc.v1.cri";
pub const CRI_RUNTIME: &str = "io.containerd.cri.v1.runtime";
pub const CRI_IMAGES: &str = "io.containerd.cri.v1.images";

/// The type of a runtime that is runc, or takes the same options.
pub const RUNC_TYPE: &str = "io.containerd.runc.v2";
pub const SYSTEMD_CGROUP: &str = "SystemdCgroup";

/// Names a setting of the CRI's runtime service.
pub fn of_runtime_service(keys: &[&str]) -> Path {
    Path::of(&[PLUGINS, CRI_RUNTIME]).join(keys)
}

/// Names a setting of the CRI's image service.
pub fn of_image_service(keys: &[&str]) -> Path {
    Path::of(&[PLUGINS, CRI_IMAGES]).join(keys)
}

pub fn root() -> Path {
    Path::of(&["root"])
}

pub fn socket() -> Path {
    Path::of(&["grpc", "address"])
}

pub fn sandbox_image() -> Path {
    of_image_service(&["pinned_images", "sandbox"])
}

pub fn snapshotter() -> Path {
    of_image_service(&["snapshotter"])
}

pub fn registry(key: &str) -> Path {
    of_image_service(&["registry", key])
}

pub fn registry_folder() -> Path {
    registry("config_path")
}

pub fn default_runtime() -> Path {
    of_runtime_service(&["containerd", "default_runtime_name"])
}

pub fn runtimes() -> Path {
    of_runtime_service(&["containerd", "runtimes"])
}

/// Names a setting of one runtime, such as `["options", "BinaryName"]`.
pub fn of_runtime(handler: &str, keys: &[&str]) -> Path {
    runtimes().join(&[handler]).join(keys)
}

pub fn cni_bin_dir() -> Path {
    of_runtime_service(&["cni", "bin_dir"])
}

/// The list that succeeds [`cni_bin_dir`].
pub fn cni_bin_dirs() -> Path {
    of_runtime_service(&["cni", "bin_dirs"])
}

pub fn cni_conf_dir() -> Path {
    of_runtime_service(&["cni", "conf_dir"])
}
