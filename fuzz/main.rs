//! The fuzzer. It is one program for every target, since each further one would be linked anew.
#![no_main]

use std::env;
use std::sync::LazyLock;

use nodepack::fuzz::{EntryPoint, entry_point};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static CHOSEN: LazyLock<EntryPoint> = LazyLock::new(|| {
    let name = env::var("NODEPACK_FUZZ").unwrap_or_default();
    entry_point(&name).expect("NODEPACK_FUZZ names an entry point of src/fuzz/mod.rs")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHOSEN(bytes));
