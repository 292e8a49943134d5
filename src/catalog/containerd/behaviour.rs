//! The ways in which releases differ, apart from their settings.

use serde::Deserialize;

/// `data/containerd/behaviours.tsv` says which releases have each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Behaviour {
    SkipsByteOrderMark,
    /// It refuses the trailing comma and the escapes of TOML 1.1, however it was built.
    RefusesNewerToml,
    /// Otherwise a key may only be all lower case, all upper case, or start in lower case.
    FoldsAnyCase,
    /// Where the CRI's table lacks a table that is an embedded struct in Go, it may hold that table's keys itself.
    LiftsEmbeddedTables,
    /// A map in a plugin's table, such as `runtimes`, takes the place of the default one.
    ReplacesDefaultMaps,
    /// A later file's table for a plugin takes the place of an earlier file's.
    ReplacesPluginTables,
    /// A top-level list keeps an item as often as the files name it.
    RepeatsListItems,
    /// In config version 1 a plugin goes by the last part of its name alone.
    FindsPluginsByShortName,
    /// From config version 2 it exits on a plugin name of fewer than four parts.
    WantsFourPartNames,
    /// From config version 2 it exits on a plugin name that does not start with `io.containerd.`.
    WantsNamePrefix,
    /// It exits on a config version above its own.
    RefusesNewerVersion,
    /// It exits on an import whose config version is above the first file's.
    RefusesNewerImport,
    /// Otherwise a relative pattern in `imports` is tried in the working directory.
    GlobsBesideFile,
    /// The last `version` that any file states decides whether all of them are migrated.
    MigratesAfterMerging,
    MigratesEachFile,
    /// A migrated `registry` table without a `config_path` gets the default one.
    FillsRegistryFolderInMigration,
    /// Without `mirrors`, an empty `config_path` means the usual folders.
    FillsRegistryFolderAtStart,
    /// It pulls through the transfer service, which takes `config_path` for one folder.
    PullsThroughTransfer,
    /// It skips a `hosts.toml` that has no `host` table.
    NeedsHostTable,
    /// It finds the mirrors of a `hosts.toml` by their `[host."URL"]` headers alone.
    ReadsOnlyHostHeaders,
    KnowsDialTimeout,
    /// `referrers` is a capability of a registry host.
    KnowsReferrers,
    /// It marks the sandbox image so that the kubelet does not collect it.
    PinsSandboxImage,
    /// An empty sandbox image stands for the default one.
    DefaultsEmptySandboxImage,
    /// It answers the CRI's `RuntimeConfig` call.
    ReportsCgroupDriver,
    /// It serves `v1alpha2` of the CRI beside `v1`.
    ServesAlphaCri,
    /// It has the runtime types `io.containerd.runtime.v1.linux` and `io.containerd.runc.v1`.
    HasFirstShims,
    /// Its own unit sets `LimitNOFILE=infinity`.
    UnitRaisesOpenFiles,
}
