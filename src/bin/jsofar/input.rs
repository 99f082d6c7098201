//! The main input, read as it arrives.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::args::InputArgs;
use crate::failure::{Failure, Outcome};

const BOM: &[u8] = b"\xef\xbb\xbf";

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

    /// Reads a byte order mark as three spaces, so that offsets stay those of the file.
    pub fn blank_out_bom(mut self) -> Outcome<Self> {
        let mut head = Vec::new();
        while head.len() < BOM.len() && BOM.starts_with(&head) {
            let read = self.source.by_ref().take(1).read_to_end(&mut head);
            if read.map_err(|error| Failure::about(&self.name, error))? == 0 {
                break;
            }
        }
        let mut head = if head == BOM { b"   ".to_vec() } else { head };
        head.extend(self.source.buffer());
        let rest = self.source.into_inner();
        Ok(Self {
            source: BufReader::with_capacity(1 << 16, Box::new(io::Cursor::new(head).chain(rest))),
            ..self
        })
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
