//! Lists that come in pages.

use reqwest::Url;
use serde::de::DeserializeOwned;

use super::Result;
use super::api::{Answer, Api};

/// The most that GitHub gives. Gitea gives fewer, and ignores GitHub's name for it.
const PAGE: usize = 100;

const MOST_PAGES: usize = 200;

impl Api {
    pub async fn list<T: DeserializeOwned>(&self, url: Url) -> Result<Vec<T>> {
        self.list_in(url, Option::<Vec<T>>::unwrap_or_default).await
    }

    /// For a list whose pages are objects.
    pub async fn list_in<P: DeserializeOwned, T>(
        &self,
        url: Url,
        items: impl Fn(P) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let first = with_query(url, &[("per_page", &PAGE.to_string()), ("limit", &PAGE.to_string())]);
        let (mut url, mut all) = (first.clone(), Vec::new());
        for number in 1..=MOST_PAGES {
            let answer = self.fetch(&url).await?;
            let page = items(self.parse(&answer)?);
            let (length, total) =
                (page.len(), answer.header("x-total-count").and_then(|total| total.parse().ok()));
            all.extend(page);
            url = match next_query(&answer) {
                // Only the query is taken, since a Gitea may know itself by another address.
                Some(query) => url.join(&format!("?{query}")).unwrap_or(url),
                // Some of Gitea's lists have a count and no links.
                None if length > 0 && Some(all.len()) < total => {
                    with_query(first.clone(), &[("page", &(number + 1).to_string())])
                }
                None => {
                    if length == PAGE {
                        // This page would be unchanged when a next one appears.
                        self.forget(&url);
                    }
                    return Ok(all);
                }
            };
        }
        Err(self.refused(200, &format!("a list has more than {MOST_PAGES} pages")))
    }
}

pub fn with_query(mut url: Url, pairs: &[(&str, &str)]) -> Url {
    url.query_pairs_mut().extend_pairs(pairs);
    url
}

/// From `<address>; rel="next", <address>; rel="last"`.
fn next_query(answer: &Answer) -> Option<&str> {
    let mut links = answer.header("link")?.split('<').filter_map(|link| link.split_once('>'));
    let (address, _) = links.find(|(_, parameters)| parameters.contains(r#"rel="next""#))?;
    Some(address.split_once('?')?.1)
}
