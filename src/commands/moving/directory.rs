//! Reads and writes a backup directory. It holds Secrets, so only its owner may read it.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use coppice_client::Cluster;
use coppice_mover::{
    Plan,
    archive::{self, Backup, Recipient, SEAL_FILE, Seal},
};
use coppice_mover_io::catalog;

use crate::cli::files::FileArgs;

const MAX_SEAL_BYTES: u64 = 64 << 10;

pub fn check_vacant(directory: &Path) -> Result<()> {
    let shown = directory.display();
    match fs::read_dir(directory).map(|mut entries| entries.next()) {
        Ok(None) => Ok(()),
        Ok(Some(_)) => {
            bail!("{shown} is not empty, and a backup replaces nothing; choose another directory")
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => bail!("cannot use {shown} for a backup: {error}"),
    }
}

pub fn write(directory: &Path, plan: &Plan, recipients: &[Recipient]) -> Result<()> {
    let (seal, objects) = archive::pack(plan, recipients)?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    // This can fail on a mount point, which is harmless since the files themselves are private.
    let _ = fs::set_permissions(directory, Permissions::from_mode(0o700));
    for (name, content) in
        [(seal.objects_file(), objects), (SEAL_FILE, serde_json::to_vec_pretty(&seal)?)]
    {
        let mut file =
            File::options().write(true).create_new(true).mode(0o600).open(directory.join(name))?;
        file.write_all(&content)?;
        file.sync_all()?;
    }
    Ok(File::open(directory)?.sync_all()?)
}

pub async fn read(directory: &Path, identity: Option<&Path>, target: &Cluster) -> Result<Backup> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
        // Reject symlinks, since one could point outside the directory.
        ensure!(
            kind.is_file() || kind.is_dir(),
            "{name} is a link or a device, and a backup holds only files"
        );
        names.push(name);
    }
    if !names.iter().any(|name| name == SEAL_FILE) {
        let is_ours = names.iter().any(|name| name.starts_with("objects.jsonl"));
        ensure!(!is_ours, "it has no {SEAL_FILE}, so it was never finished or has lost a file");
        ensure!(!names.is_empty(), "it is empty");
        if let Some(name) =
            names.iter().filter(|it| directory.join(it).join(SEAL_FILE).exists()).min()
        {
            bail!(
                "it holds a backup for each tenant; name one, such as {}",
                directory.join(name).display()
            );
        }
        let files = FileArgs::of(directory)
            .read()
            .with_context(|| format!("it has no {SEAL_FILE}, and is not clusterctl's"))?;
        let objects =
            files.into_iter().map(|manifest| (manifest.origin.to_string(), manifest.object));
        return Ok(Backup::of_clusterctl(objects, &catalog(target).await?)?);
    }
    let cannot_read = |path: &Path| format!("cannot read {}", path.display());
    let read = |path: &Path| fs::read(path).with_context(|| cannot_read(path));
    let size =
        |path: &Path| fs::metadata(path).map(|it| it.len()).with_context(|| cannot_read(path));
    let sealed = directory.join(SEAL_FILE);
    ensure!(
        size(&sealed)? <= MAX_SEAL_BYTES,
        "{SEAL_FILE} is too large to be the seal of a backup"
    );
    let seal = Seal::decode(&read(&sealed)?)?;
    let objects = directory.join(seal.objects_file());
    seal.check_size(size(&objects)?.try_into()?)?;
    let identities = identity.map(read).transpose()?;
    Ok(seal.open(read(&objects)?, identities.as_deref())?)
}
