//! The small fleet that `nodepack init` writes.

pub const FILES: [(&str, &str); 3] = [
    (
        "cluster.yaml",
        include_str!("../../templates/starter/cluster.yaml"),
    ),
    (
        "workers.yaml",
        include_str!("../../templates/starter/workers.yaml"),
    ),
    ("gpu.yaml", include_str!("../../templates/starter/gpu.yaml")),
];
