//! The reservation formulas of the managed Kubernetes services.

use super::allocatable::Machine;
use crate::base::quantity::Quantity;
use crate::catalog::Catalog;
use crate::profile::keys::kubelet::Preset;

const MIB: i64 = 1 << 20;
const GIB_IN_MIB: i64 = 1024;

/// Bands of (upper end, hundredths of a percent).
type Bands = [(i64, i64)];
const EKS_AND_GKE_MILLICORES: &Bands = &[(1000, 600), (2000, 100), (4000, 50), (i64::MAX, 25)];
const AKS_MILLICORES: &Bands = &[(1000, 600), (2000, 400), (4000, 200), (i64::MAX, 100)];
const MEMORY_MIB: &Bands = &[
    (4 * GIB_IN_MIB, 2500),
    (8 * GIB_IN_MIB, 2000),
    (16 * GIB_IN_MIB, 1000),
    (128 * GIB_IN_MIB, 600),
    (i64::MAX, 200),
];

#[derive(Debug, PartialEq)]
pub struct Reservation {
    /// Entries of `kubeReserved`.
    pub kube: Vec<(&'static str, String)>,
    /// The hard threshold for `memory.available`, where it is not the kubelet's default.
    pub memory_eviction: Option<&'static str>,
}

/// The error is the `machine` key that the formula needs and lacks.
pub fn reservation(
    preset: Preset,
    machine: &Machine,
    catalog: &Catalog,
    max_pods: i64,
) -> Result<Reservation, &'static str> {
    let millicores = machine.cpu.as_ref().ok_or("cpu")?.value.millis();
    let memory = machine
        .memory
        .as_ref()
        .map(|memory| memory.value.units() / MIB)
        .ok_or("memory");
    let disk = machine.disk.as_ref().map(|disk| disk.value.units() / MIB);
    let cpu_by = |bands| {
        shares(millicores, bands)
            .map(|share| share / 10_000)
            .sum::<i64>()
    };
    let banded = |memory| shares(memory, MEMORY_MIB).sum::<i64>() / 10_000;
    let mut memory_eviction = None;
    let (cpu, memory, storage) = match preset {
        Preset::Eks => (
            cpu_by(EKS_AND_GKE_MILLICORES),
            11 * max_pods + 255,
            Some(GIB_IN_MIB),
        ),
        Preset::Gke => {
            let (cpu, memory) = (
                cpu_by(EKS_AND_GKE_MILLICORES),
                if memory? < GIB_IN_MIB {
                    255
                } else {
                    banded(memory?)
                },
            );
            let storage = disk.map(|disk| {
                (disk / 2)
                    .min(disk * 35 / 100 + 6 * GIB_IN_MIB)
                    .min(100 * GIB_IN_MIB)
            });
            if catalog.behaviour.gke_reserves_by_pods {
                // 700 is the base for Ubuntu; Container-Optimized OS takes no packages.
                (cpu.min(1000), memory.min(15 * max_pods + 700), storage)
            } else {
                (cpu, memory, storage)
            }
        }
        Preset::Aks if catalog.behaviour.aks_reserves_by_pods => (
            cpu_by(AKS_MILLICORES),
            (20 * max_pods + 50).min(memory? / 4),
            None,
        ),
        Preset::Aks => {
            memory_eviction = Some("750Mi");
            (cpu_by(AKS_MILLICORES), banded(memory?), None)
        }
    };
    let mut kube = vec![
        ("cpu", format!("{cpu}m")),
        ("memory", format!("{memory}Mi")),
    ];
    kube.extend(storage.map(|mib| {
        (
            "ephemeral-storage",
            Quantity::of_units(mib * MIB).to_string(),
        )
    }));
    Ok(Reservation {
        kube,
        memory_eviction,
    })
}

/// What each band takes of `total`, times 10,000.
fn shares(total: i64, bands: &Bands) -> impl Iterator<Item = i64> {
    let lower_ends = std::iter::once(0).chain(bands.iter().map(|(upper, _)| *upper));
    bands
        .iter()
        .zip(lower_ends)
        .map(move |((upper, rate), lower)| (total.min(*upper) - lower).max(0).saturating_mul(*rate))
}

#[cfg(test)]
mod tests {
    use super::Preset::{Aks, Eks, Gke};
    use super::*;
    use crate::base::quantity::Quantity;
    use crate::base::source::{Source, Spanned};
    use crate::catalog::version::Minor;

    fn reserve(preset: Preset, minor: u32, cores: i64, memory: &str, pods: i64) -> Reservation {
        let given = |text: &str| {
            Some(Spanned {
                value: Quantity::parse(text).unwrap(),
                span: Source::new("", "").whole(),
            })
        };
        let machine = Machine {
            cpu: given(&cores.to_string()),
            memory: given(memory),
            disk: given("300Gi"),
            ..Machine::default()
        };
        reservation(preset, &machine, Catalog::of(Minor(minor)), pods).unwrap()
    }

    #[test]
    fn cpu_matches_the_published_figures() {
        let eks = [
            (1, 60),
            (2, 70),
            (3, 75),
            (4, 80),
            (5, 82),
            (6, 85),
            (47, 187),
            (48, 190),
            (64, 230),
        ];
        let aks = [
            (1, 60),
            (2, 100),
            (4, 140),
            (8, 180),
            (16, 260),
            (32, 420),
            (48, 580),
            (64, 740),
            (96, 1060),
        ];
        for (preset, vectors) in [(Eks, eks), (Gke, eks), (Aks, aks)] {
            for (cores, millis) in vectors {
                assert_eq!(
                    reserve(preset, 34, cores, "8Gi", 110).kube[0].1,
                    format!("{millis}m"),
                    "{preset:?} {cores}"
                );
            }
        }
        assert_eq!(reserve(Gke, 37, 416, "8Gi", 110).kube[0].1, "1000m");
    }

    #[test]
    fn memory_matches_the_published_figures() {
        let eks = [
            (0, 255),
            (29, 574),
            (44, 739),
            (58, 893),
            (60, 915),
            (110, 1465),
        ]
        .map(|(pods, mib)| (Eks, 34, "4Gi", pods, mib));
        let gke = [
            ("512Mi", 255),
            ("4Gi", 1024),
            ("8Gi", 1843),
            ("16Gi", 2662),
            ("64Gi", 5611),
            ("128Gi", 9543),
            ("256Gi", 12165),
        ];
        let aks = [
            (30, "64Gi", 650),
            (110, "64Gi", 2250),
            (250, "192Gi", 5050),
            (250, "4Gi", 1024),
            (110, "8Gi", 2048),
            (30, "2599Mi", 649),
            (30, "2600Mi", 650),
        ];
        let by_version = [
            (Gke, 37, "4Gi", 110, 1024),
            (Gke, 37, "256Gi", 110, 2350),
            (Aks, 28, "8Gi", 30, 1843),
        ];
        let vectors = eks
            .into_iter()
            .chain(gke.map(|(memory, mib)| (Gke, 36, memory, 110, mib)))
            .chain(by_version);
        for (preset, minor, memory, pods, mib) in
            vectors.chain(aks.map(|(pods, memory, mib)| (Aks, 29, memory, pods, mib)))
        {
            assert_eq!(
                reserve(preset, minor, 4, memory, pods).kube[1].1,
                format!("{mib}Mi"),
                "{preset:?} {memory} {pods}"
            );
        }
    }

    #[test]
    fn storage_and_eviction_match_the_published_figures() {
        assert_eq!(reserve(Gke, 34, 4, "8Gi", 110).kube[2].1, "100Gi");
        assert_eq!(reserve(Eks, 34, 4, "8Gi", 110).kube[2].1, "1Gi");
        assert_eq!(
            reserve(Aks, 28, 4, "8Gi", 110).memory_eviction,
            Some("750Mi")
        );
        assert_eq!(reserve(Aks, 29, 4, "8Gi", 110).memory_eviction, None);
    }
}
