//! Sending a file to a storage.

use std::io::{Cursor, Read};
use std::time::Duration;

use reqwest::blocking::Body;
use stead_core::Diagnostic;

use crate::{Client, Method, Params, Path, Result, Upid};

pub struct Upload {
    pub file_name: String,
    pub content: Box<dyn Read + Send>,
    /// Of `content`, exactly: Proxmox VE takes no chunked body.
    pub length: u64,
}

impl Client {
    /// Posts `params` and the file as a multipart form, once, and waits for the task. Gives the
    /// task's warnings.
    pub fn upload(
        &self,
        path: &Path,
        params: &Params,
        upload: Upload,
        timeout: Duration,
    ) -> Result<Vec<String>> {
        self.guard(Method::Post, path, params)?;
        let Upload { file_name, content, length } = upload;
        if file_name.contains(['"', '\\', '\r', '\n']) {
            return Err(Diagnostic::error(format!("{file_name:?} cannot be a file's name")).into());
        }
        let boundary = format!("stead{:032x}", fastrand::u128(..));
        let part =
            |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
        // The server reads the fields in order, and the file has to be the last.
        let mut head = String::new();
        for (name, value) in params.iter() {
            head.extend([&part(name), "\r\n\r\n", value, "\r\n"]);
        }
        head.extend([&part("filename"), "; filename=\"", &file_name, "\"\r\n"]);
        head.push_str("Content-Type: application/octet-stream\r\n\r\n");
        let tail = format!("\r\n--{boundary}--\r\n");
        let total = (head.len() + tail.len()) as u64 + length;
        let body = Cursor::new(head).chain(content.take(length)).chain(Cursor::new(tail));
        let request = (self.transport().post(path).headers(self.authentication()?))
            .header("content-type", format!("multipart/form-data; boundary={boundary}"))
            .timeout(timeout)
            .body(Body::sized(body, total));
        let answer = self.transport().exchange(Method::Post, path, params, request)?;
        match self.interpret(Method::Post, path, answer)?.as_str().and_then(Upid::parse) {
            Some(task) => self.wait(&task, timeout),
            None => Ok(Vec::new()),
        }
    }
}
