// main calls outer, middle and hot, which sorts.
use std::hint::black_box;

#[inline(never)]
fn hot(seed: u64) -> u64 {
    let mut numbers: Vec<u64> = (0..50_000).map(|i| (i * 2654435761 + seed) % 10007).collect();
    numbers.sort();
    numbers[7]
}

#[inline(never)]
fn middle(seed: u64) -> u64 {
    black_box(hot(seed))
}

#[inline(never)]
fn outer(seed: u64) -> u64 {
    black_box(middle(seed))
}

fn main() {
    for seed in 0..700 {
        black_box(outer(seed));
    }
}
