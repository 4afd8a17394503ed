//! A monitor, through the Linux framebuffer. The screen is enlarged by a whole factor, and centred.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use anyhow::{Result, ensure};
use framebuffer::{Bitfield, VarScreeninfo};

use super::{Form, Glass, Picture};

pub struct Framebuffer {
    file: File,
    screen: VarScreeninfo,
    row_bytes: usize,
    bytes: Vec<u8>,
}

impl Framebuffer {
    pub fn open(device: &Path) -> Result<Self> {
        let file = File::options().read(true).write(true).open(device)?;
        let screen = framebuffer::Framebuffer::get_var_screeninfo(&file)?;
        let row_bytes = framebuffer::Framebuffer::get_fix_screeninfo(&file)?.line_length as usize;
        let (VarScreeninfo { xres, yres, bits_per_pixel, .. }, least) = (&screen, Form::COLOUR.size);
        ensure!(
            [16, 24, 32].contains(bits_per_pixel),
            "it has {bits_per_pixel} bits a pixel, not 16, 24 or 32"
        );
        ensure!(
            *xres >= least.width && *yres >= least.height,
            "it is {xres}x{yres}, and must be at least 320x240"
        );
        Ok(Self { bytes: vec![0; row_bytes * *yres as usize], file, screen, row_bytes })
    }
}

impl Glass for Framebuffer {
    fn form(&self) -> &'static Form {
        &Form::COLOUR
    }

    fn show(&mut self, picture: &Picture) -> Result<()> {
        let VarScreeninfo { xres, yres, xoffset, yoffset, bits_per_pixel, red, green, blue, transp, .. } =
            &self.screen;
        let (width, height) = picture.0.dimensions();
        let (factor, depth) = ((xres / width).min(yres / height), *bits_per_pixel as usize / 8);
        let (left, top) =
            ((xoffset + (xres - factor * width) / 2) as usize, ((yres - factor * height) / 2) as usize);
        let field = |value: u8, field: &Bitfield| (u32::from(value) << field.length >> 8) << field.offset;
        let mut rows = self.bytes.chunks_mut(self.row_bytes).skip(top);
        let mut line = Vec::new();
        for pixels in picture.0.rows() {
            line.clear();
            for &image::Rgb([r, g, b]) in pixels {
                let word = field(r, red) | field(g, green) | field(b, blue) | field(u8::MAX, transp);
                (0..factor).for_each(|_| line.extend(&word.to_le_bytes()[..depth]));
            }
            rows.by_ref()
                .take(factor as usize)
                .for_each(|row| row[left * depth..][..line.len()].copy_from_slice(&line));
        }
        // In one call: some drivers show nothing of smaller writes.
        Ok(self.file.write_all_at(&self.bytes, u64::from(*yoffset) * self.row_bytes as u64)?)
    }
}
