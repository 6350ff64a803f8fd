//! A reader waits for a second behind a writer.
use std::{sync::RwLock, thread, time::Duration};

static TABLE: RwLock<u32> = RwLock::new(0);

fn main() {
    let _held = TABLE.write();
    thread::spawn(|| drop(TABLE.read()));
    thread::sleep(Duration::from_secs(1));
}
