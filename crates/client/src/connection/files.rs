//! Reads and merges kubeconfig files, and writes one back.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::{MetadataExt, fchown},
    path::{Path, PathBuf},
};

use anyhow::Result;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig};
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;
use tempfile::NamedTempFile;

use crate::cluster::ApiError;

/// Kubeconfigs in order of precedence. The first file that defines a name supplies the whole entry.
#[derive(Default)]
pub(super) struct Files(Vec<(PathBuf, Kubeconfig)>);

impl Files {
    /// Reads the files and skips missing ones. If all are missing, returns the last one's error.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let (mut files, mut missing) = (Vec::new(), None);
        for path in paths.iter().filter(|path| !path.as_os_str().is_empty()) {
            match fs::read(path).and_then(|bytes| parse(&bytes)) {
                Ok(documents) => {
                    let path = std::path::absolute(path)?;
                    files.extend(documents.into_iter().map(|document| (path.clone(), document)));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => missing = Some(error),
                Err(error) if paths.len() == 1 => return Err(error.into()),
                Err(error) => anyhow::bail!("{}: {error}", path.display()),
            }
        }
        match missing {
            Some(error) if files.is_empty() => Err(error.into()),
            _ => Ok(Self(files)),
        }
    }

    pub fn current_context(&self) -> Option<&str> {
        let mut names = self.0.iter().filter_map(|(_, file)| file.current_context.as_deref());
        names.find(|name| !name.is_empty())
    }

    pub fn context(&self, name: &str) -> Option<Context> {
        let named = self.0.iter().flat_map(|(_, file)| &file.contexts).find(|c| c.name == name)?;
        let mut context = named.context.clone().unwrap_or_default();
        unset_blanks([&mut context.namespace]);
        Some(context)
    }

    pub fn cluster(&self, name: &str) -> Option<Cluster> {
        let (path, named) = self.0.iter().find_map(|(path, file)| {
            Some((path, file.clusters.iter().find(|cluster| cluster.name == name)?))
        })?;
        let mut cluster = named.cluster.clone().unwrap_or_default();
        unset_blanks([
            &mut cluster.server,
            &mut cluster.certificate_authority,
            &mut cluster.certificate_authority_data,
            &mut cluster.proxy_url,
            &mut cluster.tls_server_name,
        ]);
        resolve(path, [&mut cluster.certificate_authority]);
        Some(cluster)
    }

    /// Returns the named user, and the file that defines it.
    pub fn user(&self, name: &str) -> Option<(&Path, AuthInfo)> {
        let (path, named) = self.0.iter().find_map(|(path, file)| {
            Some((path, file.auth_infos.iter().find(|user| user.name == name)?))
        })?;
        let mut user = named.auth_info.clone().unwrap_or_default();
        unset_blanks([
            &mut user.username,
            &mut user.token_file,
            &mut user.client_certificate,
            &mut user.client_certificate_data,
            &mut user.client_key,
            &mut user.impersonate,
            &mut user.impersonate_uid,
        ]);
        for secret in [&mut user.token, &mut user.client_key_data] {
            secret.take_if(|secret| secrecy::ExposeSecret::expose_secret(secret).is_empty());
        }
        resolve(path, [&mut user.token_file, &mut user.client_certificate, &mut user.client_key]);
        // A command without a slash is looked up in PATH.
        let command = user.exec.as_mut().map(|exec| &mut exec.command);
        resolve(path, command.filter(|command| command.iter().any(|text| text.contains('/'))));
        Some((path, user))
    }
}

/// Unsets empty strings, which Go treats as absent.
fn unset_blanks<'a>(fields: impl IntoIterator<Item = &'a mut Option<String>>) {
    for field in fields {
        field.take_if(|value| value.is_empty());
    }
}

/// Resolves relative paths against the directory of the kubeconfig that contains them.
fn resolve<'a>(file: &Path, fields: impl IntoIterator<Item = &'a mut Option<String>>) {
    for path in fields.into_iter().flatten() {
        *path = file.with_file_name("").join(&*path).to_string_lossy().into_owned();
    }
}

/// Parses UTF-8, or UTF-16 with a byte order mark. If a key is repeated, the last value wins.
fn parse(bytes: &[u8]) -> io::Result<Vec<Kubeconfig>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(io::Error::other("it is not UTF-8"));
    }
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    // Keep only the error's first line, since the rest would quote the file and its secrets.
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options)
        .map_err(|error| io::Error::other(ApiError::no_answer(&error)))?;
    let documents = documents.into_iter().filter(|document| !document.is_null());
    Ok(documents.map(serde_json::from_value).collect::<Result<_, _>>()?)
}

/// Rereads the file, edits one user and writes the file back. As with kubectl, comments are lost.
pub(super) fn edit_user(path: &Path, name: &str, edit: impl FnOnce(&mut AuthInfo)) -> Result<()> {
    let mut documents = parse(&fs::read(path)?)?;
    let named = documents.iter_mut().flat_map(|file| &mut file.auth_infos).find(|u| u.name == name);
    let Some(user) = named.and_then(|named| named.auth_info.as_mut()) else {
        anyhow::bail!("it no longer has the user {name:?}");
    };
    edit(user);
    // JSON values keep their keys sorted, so that each write gives the same order.
    let sorted = documents.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
    Ok(replace(path, serde_saphyr::to_string_multiple(&sorted)?.as_bytes())?)
}

/// Replaces a file atomically where possible, so a crash or a full disk leaves the old content.
/// Symlinks, the owner and the mode are preserved.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = path.canonicalize()?;
    // Open for writing first, since a rename would replace even a read-only file.
    let old = File::options().write(true).open(&path)?.metadata()?;
    let by_rename = || {
        let mut new = NamedTempFile::new_in(path.with_file_name(""))?;
        fchown(&new, Some(old.uid()), Some(old.gid()))?;
        new.as_file().set_permissions(old.permissions())?;
        new.write_all(content)?;
        new.as_file().sync_all()?;
        new.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    match by_rename().map_err(|error| (error.kind(), error)) {
        // A file that is mounted into a container by itself can only be written in place.
        Err((PermissionDenied | ReadOnlyFilesystem | ResourceBusy, _)) => fs::write(&path, content),
        result => result.map_err(|(_, error)| error),
    }
}
