#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| nodepack::fuzz::toml(bytes));
