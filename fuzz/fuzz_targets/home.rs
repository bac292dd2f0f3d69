//! A home folder, read by every agent's reader.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| inspect_fuzz::check_home(input));
libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
    inspect_fuzz::mutate(buffer, size, most, seed)
});
