//! Writes the operators and the kernel in `data/`.

mod catalogue;
mod elements;

fn main() -> fsspmdm::Result<()> {
    for (path, file) in catalogue::files() {
        fsspmdm::market::write_operator(&path, &file.matrix, &file.comments)?;
        let (rows, columns) = file.matrix.shape();
        println!("{}: {rows}×{columns}, {} entries", path.display(), file.matrix.stored_entries());
    }
    let (name, text) = catalogue::KERNEL;
    fsspmdm::market::write_whole_file(catalogue::folder().join(name), |file| file.write_all(text.as_bytes()))
}
