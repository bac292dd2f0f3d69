//! A progress bar for reads that take long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A read that is over sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);

/// A bar on standard error.
#[derive(Debug)]
pub struct Bar(ProgressBar);

impl Default for Bar {
    fn default() -> Self {
        let style = ProgressStyle::with_template("reading {wide_bar} {pos}/{len} sessions");
        Self(ProgressBar::hidden().with_style(style.expect("the template is well formed")))
    }
}

impl Bar {
    /// Shows that `done` of `total` sessions are read. After the last, the bar is gone.
    pub fn report(&self, done: usize, total: usize) {
        if done == total {
            self.finish();
        } else if self.0.elapsed() > PATIENCE {
            if self.0.is_hidden() {
                self.0.set_draw_target(ProgressDrawTarget::stderr());
            }
            self.0.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        }
    }

    pub fn finish(&self) {
        self.0.finish_and_clear();
        self.0.set_draw_target(ProgressDrawTarget::hidden());
        self.0.reset();
    }
}
