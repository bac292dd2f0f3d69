use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use stella_sessions::model::Depth;
use stella_sessions::model::Trigger::Prompt;
use stella_sessions::reader::Lines;
use stella_sessions::{Stop, Stopped, map_parallel};

use crate::support::Home;
use crate::{found, second};

#[test]
fn a_long_file_is_left_soon_after_the_signal() {
    let home = Home::new();
    let file = home.write("log", "{\"a line\": 1}\n".repeat(100_000));
    let (stop, mut read) = (Stop::new(), 0);
    let ended = stop.run(|| {
        let mut lines = Lines::open(&file).unwrap();
        while lines.next_line().is_some() {
            stop.request();
            read += 1;
        }
    });
    assert_eq!(ended, Err(Stopped));
    assert!((1..5000).contains(&read), "{read}");
    // The thread is no longer under the signal.
    assert!(Lines::open(&file).unwrap().next_line().is_some());
}

#[test]
fn every_thread_of_nested_parallel_work_stops() {
    let (stop, started, items) = (Stop::new(), AtomicUsize::new(0), [(); 300]);
    let work = |_: &()| {
        if started.fetch_add(1, Relaxed) >= 1000 {
            stop.request();
        }
    };
    assert_eq!(stop.run(|| map_parallel(&items, |_| map_parallel(&items, work))), Err(Stopped));
    assert!(started.into_inner() < 1100);
    assert_eq!(Stop::new().run(|| map_parallel(&[1, 2], |n| n * 2)), Ok(vec![2, 4]));
}

#[test]
fn what_a_stopped_read_had_learnt_is_not_kept() {
    let stop = Stop::new();
    let signal = stop.clone();
    let session = found(move |out| {
        out.at(second(1));
        out.turn(Prompt, "One");
        signal.request();
        Stop::check();
        out.at(second(2));
        out.turn(Prompt, "Two");
    });
    assert_eq!(stop.run(|| session.last_active()), Err(Stopped));
    assert_eq!((session.last_active(), session.read(Depth::Totals).turns.len()), (second(2), 2));
}

#[test]
#[should_panic = "a real fault"]
fn a_panic_is_not_taken_for_a_stop() {
    let _ = Stop::new().run(|| panic!("a real fault"));
}
