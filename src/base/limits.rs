//! Bounds on input, far above real use, so that a runaway file is refused quickly.
//! `docs/reference/limits.md` lists them.

use std::time::Duration;

const MIB: usize = 1 << 20;

/// A profile, config, unit or template.
pub const TEXT_BYTES: usize = 32 * MIB;
/// A file that a profile copies to a node.
pub const COPIED_FILE_BYTES: usize = 64 * MIB;
/// The files below one folder that a profile copies.
pub const COPIED_FOLDER_FILES: usize = 1000;
pub const YAML_DEPTH: usize = 64;
pub const YAML_VALUES: usize = 2_000_000;
/// What the aliases of one file may expand to: one unit per value and per 64 bytes of text.
pub const ALIAS_EXPANSION: usize = 2_000_000;
/// The settings of one host, in the same unit.
pub const HOST_WEIGHT: usize = 500_000;
/// Texts inside texts, such as a file in a cloud-config in a MIME part in a string.
pub const EMBEDDING_DEPTH: usize = 8;
/// All such texts of one file, once they are decoded.
pub const EMBEDDED_BYTES: usize = 64 * MIB;
pub const TOML_BYTES: usize = MIB;
pub const TOML_DEPTH: usize = 32;
/// The files that one containerd config reaches through `imports`.
pub const IMPORTED_FILES: usize = 256;
pub const EXTENDS_DEPTH: usize = 64;
pub const HOSTS: usize = 200_000;
/// The columns of an inventory, which is also a spreadsheet's limit.
pub const TABLE_COLUMNS: usize = 16_384;
/// The `!template` values of one host.
pub const TEMPLATED_VALUES: usize = 1000;
/// The names, values and symbols within one template's tags.
pub const TEMPLATE_TOKENS: usize = 500_000;
/// The `elif`s of one template.
pub const TEMPLATE_BRANCHES: usize = 5000;
/// The tokens of one expression, where only the longest item of a list counts.
pub const TEMPLATE_CHAIN: usize = 2000;
/// The fuel of one rendering, which pays for each instruction and for the data that it makes.
pub const TEMPLATE_STEPS: u64 = 1 << 21;
/// What that fuel comes to as data: minijinja takes one step for 64 bytes (`vm/fuel.rs`).
pub const TEMPLATE_MEMORY_BYTES: u64 = TEMPLATE_STEPS * 64;
/// One value that a template builds, as if it were written out.
pub const TEMPLATE_VALUE_BYTES: usize = 16 * MIB;
/// Leaves room to wrap the deepest value that a profile can hold.
pub const TEMPLATE_VALUE_DEPTH: usize = 2 * YAML_DEPTH;
pub const TEMPLATE_OUTPUT_BYTES: usize = 16 * MIB;
/// What the variables of a unit may expand to; the kernel refuses a longer command line.
pub const COMMAND_LINE_BYTES: usize = 2 * MIB;
/// Everything that one package or download unpacks to.
pub const UNPACKED_BYTES: u64 = 1024 * MIB as u64;
pub const ARCHIVE_ENTRIES: usize = 10_000;
/// All that one node sends of its files, or one answer of `kubectl`.
pub const ANSWER_BYTES: usize = 64 * MIB;
/// How long a named pipe may have no writer.
pub const PIPE_WAIT: Duration = Duration::from_secs(1);

/// Spells a limit for a message, as in "16 MiB".
pub fn mebibytes(bytes: impl TryInto<u64>) -> String {
    format!("{} MiB", bytes.try_into().unwrap_or(u64::MAX) >> 20)
}
