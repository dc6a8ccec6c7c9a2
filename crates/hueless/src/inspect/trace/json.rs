//! A trace in the JSON trace-event format.

use std::fmt::{self, Display, Write as _};
use std::io::{self, BufWriter, Write};
use std::time::{Duration, UNIX_EPOCH};

use super::Trace;
use super::timeline::{Cause, Incident, Mark, Piece, Timeline, Track};
use crate::driver::Moment;

/// Raised when a field changes its meaning or goes, not when one is added.
const FORMAT_VERSION: u32 = 1;

impl Trace {
    /// Writes the JSON trace-event format, which [Perfetto](https://ui.perfetto.dev) opens. It buffers.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let timeline = &self.0;
        let zero = timeline.pieces.iter().map(|piece| piece.start).fold(timeline.since, Moment::min);
        let mut file = File { out: BufWriter::new(out), timeline, zero, process: std::process::id() };
        file.head()?;
        timeline.pieces.iter().try_for_each(|piece| file.piece(piece))?;
        timeline.marks.iter().try_for_each(|mark| file.mark(mark))?;
        // Last, since a reader ties each end to the slice that it has open at that time.
        timeline.pieces.iter().enumerate().try_for_each(|(number, piece)| file.arrow(number, piece))?;
        file.out.write_all(b"\n]}\n")?;
        file.out.flush()
    }
}

struct File<'a, W> {
    out: W,
    timeline: &'a Timeline,
    zero: Moment,
    process: u32,
}

impl<W: Write> File<'_, W> {
    fn head(&mut self) -> io::Result<()> {
        let Self { out, timeline, zero, process } = self;
        writeln!(
            out,
            "{{\"displayTimeUnit\":\"ns\",\"metadata\":{{\"format\":\"hueless-trace\",\
             \"version\":{FORMAT_VERSION},\"taken_at_ms\":{},\"since_us\":{},\"until_us\":{},\
             \"overflowed\":{}}},\"traceEvents\":[",
            timeline.taken_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis(),
            micros(timeline.since - *zero),
            micros(timeline.until - *zero),
            timeline.overflowed,
        )?;
        write!(out, r#"{{"ph":"M","pid":{process},"name":"process_name","args":{{"name":"hueless"}}}}"#)?;
        for (&track, name) in &timeline.threads {
            self.open('M', track, self.zero)?;
            write!(self.out, r#""name":"thread_name","args":{{"name":{}}}}}"#, quoted(name))?;
        }
        Ok(())
    }

    /// Begins an event with the fields that all have.
    fn open(&mut self, phase: char, track: Track, at: Moment) -> io::Result<()> {
        /// Beyond the most workers that a runtime can have.
        const FIRST_OTHER: u64 = 2_000_000;
        let thread = match track {
            Track::Worker(index) => u64::from(index) + 1,
            Track::Other(number) => u64::from(number) + FIRST_OTHER,
        };
        let (process, at) = (self.process, micros(at - self.zero));
        write!(self.out, ",\n{{\"ph\":\"{phase}\",\"pid\":{process},\"tid\":{thread},\"ts\":{at},")
    }

    fn piece(&mut self, piece: &Piece) -> io::Result<()> {
        self.open('X', piece.track, piece.start)?;
        let (out, site) = (&mut self.out, quoted(piece.site));
        write!(out, r#""dur":{},"cat":"task","#, micros(piece.end - piece.start))?;
        match piece.tags.name.as_ref().or(piece.tags.label.as_ref()) {
            Some(name) => write!(out, r#""name":{},"args":{{"spawned_at":{site},"#, quoted(name))?,
            None => write!(out, r#""name":{site},"args":{{"#)?,
        }
        write!(out, r#""task":{}"#, piece.task)?;
        if let Some(label) = &piece.tags.label {
            write!(out, r#","label":{}"#, quoted(label))?;
        }
        if let Some(origin) = piece.origin {
            let delay = micros(piece.start - origin.at);
            write!(out, r#","cause":"{}","delay_us":{delay}"#, word(origin.cause))?;
            if let Some(by) = origin.by.filter(|_| origin.cause != Cause::Yield) {
                write!(out, r#","by":{by}"#)?;
            }
        }
        for (flag, _) in [("estimated", piece.estimated), ("running", piece.running)].iter().filter(|f| f.1) {
            write!(out, r#","{flag}":true"#)?;
        }
        out.write_all(b"}}")
    }

    fn mark(&mut self, mark: &Mark) -> io::Result<()> {
        match mark.what {
            // An arrow can only begin in a slice.
            Incident::Ready { task, cause } => {
                self.open('X', mark.track, mark.at)?;
                write!(self.out, r#""dur":0.001,"cat":"ready","name":"{}","#, word(cause))?;
                write!(self.out, r#""args":{{"task":{task}}}}}"#)
            }
            Incident::Steal { victim, tasks } => {
                self.open_instant(mark, "steal")?;
                write!(self.out, r#""from":"hueless-{victim}","tasks":{tasks}}}}}"#)
            }
            Incident::Handoff { successor } => {
                self.open_instant(mark, "handoff")?;
                successor.map_or(Ok(()), |index| write!(self.out, r#""to":"hueless-{index}""#))?;
                self.out.write_all(b"}}")
            }
        }
    }

    fn open_instant(&mut self, mark: &Mark, name: &str) -> io::Result<()> {
        self.open('i', mark.track, mark.at)?;
        write!(self.out, r#""s":"t","cat":"scheduler","name":"{name}","args":{{"#)
    }

    fn arrow(&mut self, number: usize, piece: &Piece) -> io::Result<()> {
        // Estimated times can put a wake-up after its effect.
        let origin = piece.origin.filter(|origin| origin.cause != Cause::Yield && origin.at < piece.start);
        let Some(origin) = origin else { return Ok(()) };
        let (name, id) = (word(origin.cause), number + 1);
        self.open('s', origin.track, origin.at)?;
        write!(self.out, r#""cat":"flow","name":"{name}","id":{id}}}"#)?;
        self.open('f', piece.track, piece.start)?;
        write!(self.out, r#""cat":"flow","name":"{name}","id":{id},"bp":"e"}}"#)
    }
}

fn word(cause: Cause) -> &'static str {
    match cause {
        Cause::Spawn => "spawn",
        Cause::Wake => "wake",
        Cause::Yield => "yield",
        Cause::Timer => "timer",
        Cause::Io => "io",
    }
}

fn micros(span: Duration) -> impl Display {
    fmt::from_fn(move |out| write!(out, "{}.{:03}", span.as_micros(), span.subsec_nanos() % 1000))
}

/// A JSON string, in which a name cannot drive a terminal that the file is printed on.
///
/// Perfetto does not decode every `\u` escape in a name, so ordinary text gets none.
fn quoted(text: impl Display) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_char('"')?;
        write!(Escaping(out), "{text}")?;
        out.write_char('"')
    })
}

struct Escaping<'a, 'b>(&'a mut fmt::Formatter<'b>);

impl fmt::Write for Escaping<'_, '_> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        let turns_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let is_special = |c: char| matches!(c, '"' | '\\') || c.is_control() || turns_text(c);
        while let Some((place, special)) = text.char_indices().find(|&(_, c)| is_special(c)) {
            self.0.write_str(&text[..place])?;
            match special {
                '"' | '\\' => write!(self.0, "\\{special}")?,
                _ => write!(self.0, "\\u{:04x}", u32::from(special))?,
            }
            text = &text[place + special.len_utf8()..];
        }
        self.0.write_str(text)
    }
}
