//! The main input, read as it arrives.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::args::InputArgs;
use crate::failure::{Failure, Outcome};
use crate::output::diagnose;

pub struct Input {
    name: String,
    source: BufReader<Box<dyn Read>>,
    chunk_size: Option<u64>,
    chunk: Vec<u8>,
}

impl Input {
    pub fn open(args: &InputArgs) -> Outcome<Self> {
        let (name, source): (String, Box<dyn Read>) =
            match args.file.as_deref().filter(|path| *path != Path::new("-")) {
                Some(path) => {
                    let file = File::open(path).map_err(|error| Failure::about(path.display(), error))?;
                    (path.display().to_string(), Box::new(file))
                }
                None => ("standard input".to_owned(), Box::new(io::stdin())),
            };
        Ok(Self {
            name,
            source: BufReader::with_capacity(1 << 16, source),
            chunk_size: args.chunk,
            chunk: Vec::new(),
        })
    }

    /// Reads UTF-8's byte order mark as spaces, so that offsets stay those of the file, and refuses any
    /// other. The parser itself checks the rest.
    pub fn blank_out_bom(mut self) -> Outcome<Self> {
        let mut head = self.read_head().map_err(|error| Failure::about(&self.name, error))?;
        match Encoding::for_bom(&head) {
            Some((encoding, _)) if encoding == UTF_8 => head.fill(b' '),
            Some((encoding, _)) => {
                diagnose(format_args!("error: the input is {}, and must be UTF-8", encoding.name()));
                return Err(Failure::Refused);
            }
            None => {}
        }
        head.extend(self.source.buffer());
        let rest = self.source.into_inner();
        Ok(Self {
            source: BufReader::with_capacity(1 << 16, Box::new(io::Cursor::new(head).chain(rest))),
            ..self
        })
    }

    /// Enough bytes for a byte order mark. JSON starts with ASCII, and so is never kept waiting.
    fn read_head(&mut self) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        if self.source.fill_buf()?.first().is_some_and(|byte| !byte.is_ascii()) {
            self.source.by_ref().take(3).read_to_end(&mut head)?;
        }
        Ok(head)
    }

    /// `--chunk` bytes, or else whatever has arrived; `None` at the end.
    pub fn next(&mut self) -> Outcome<Option<&[u8]>> {
        self.chunk.clear();
        let read = match self.chunk_size {
            Some(size) => self.source.by_ref().take(size).read_to_end(&mut self.chunk),
            None => self.source.fill_buf().map(|arrived| self.chunk.extend(arrived)).map(|()| {
                self.source.consume(self.chunk.len());
                self.chunk.len()
            }),
        };
        let len = read.map_err(|error| Failure::about(&self.name, error))?;
        Ok((len > 0).then_some(&self.chunk))
    }
}
