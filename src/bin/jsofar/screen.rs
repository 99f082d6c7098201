//! Redrawing the state in place on a terminal.

use std::time::{Duration, Instant};

use jsofar::{KeyStatus, State};
use terminal_size::{Height, Width, terminal_size};
use unicode_width::UnicodeWidthChar;

use crate::failure::Outcome;
use crate::output::{printable, write_raw};

/// Drawing costs the size of the state, so it waits at least this long, and longer for a large one.
const FRAME: Duration = Duration::from_millis(15);

pub struct Screen {
    rows_drawn: usize,
    next_frame: Instant,
    is_stale: bool,
}

impl Screen {
    pub fn new() -> Self {
        Self { rows_drawn: 0, next_frame: Instant::now(), is_stale: false }
    }

    pub fn update(&mut self, state: State<'_>) -> Outcome {
        self.is_stale = true;
        if Instant::now() < self.next_frame { Ok(()) } else { self.flush(state) }
    }

    /// Draws what a skipped frame left out, as before a wait for more input.
    pub fn flush(&mut self, state: State<'_>) -> Outcome {
        if self.is_stale { self.draw(state, false) } else { Ok(()) }
    }

    /// The cursor cannot go back above the screen, so only the last frame may be taller than it.
    pub fn draw(&mut self, state: State<'_>, is_last: bool) -> Outcome {
        let began = Instant::now();
        let (Width(width), Height(height)) = terminal_size().unwrap_or((Width(80), Height(24)));
        let text = format!("{state:#}\n{}", status_line(state));
        let rows = wrap(&printable(&text), usize::from(width).max(4) - 1);
        let shown = if is_last {
            &rows[..]
        } else {
            &rows[rows.len().saturating_sub(usize::from(height).max(2) - 1)..]
        };
        let up = if self.rows_drawn > 0 { format!("\x1b[{}F\x1b[J", self.rows_drawn) } else { String::new() };
        write_raw(&format!("{up}{}\n", shown.join("\n")))?;
        (self.rows_drawn, self.is_stale) = (shown.len(), false);
        self.next_frame = Instant::now() + FRAME.max(began.elapsed() * 4);
        Ok(())
    }
}

fn status_line(state: State<'_>) -> String {
    let describe = |(key, _)| {
        state
            .status(key)
            .filter(|&status| status != KeyStatus::Base)
            .map(|status| format!("{key:?} {status}"))
    };
    state.entries().filter_map(describe).collect::<Vec<_>>().join(", ")
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.lines() {
        let (mut row, mut used) = (String::new(), 0);
        for c in line.chars() {
            let cells = c.width().unwrap_or(1);
            if used + cells > width {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row.push(c);
            used += cells;
        }
        rows.push(row);
    }
    rows
}
