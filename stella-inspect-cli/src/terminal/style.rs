//! The few styles that text uses, named for what they mean.

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ADDRESS: Style = AnsiColor::Yellow.on_default();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Magenta.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const ADDED: Style = GOOD;
pub const REMOVED: Style = BAD;
