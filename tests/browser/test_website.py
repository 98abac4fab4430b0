"""The manual's site, on a plain file server."""

from tests.browser.lab import serving


def test_search_finds_a_name_and_nothing_comes_from_another_host(chromium, website):
    with serving(website) as url, chromium.new_context() as context:
        requests, replies = [], []
        context.on("request", lambda request: requests.append(request.url))
        context.on("response", lambda reply: replies.append(reply))
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.goto(f"{url}architecture.html")
        page.goto(url)
        page.get_by_role("textbox", name="Search").press_sequentially("gradcheck")
        page.locator('.md-search-result a[href$="#gn.gradcheck"]').click()
        page.wait_for_url("**/api/gn.html*")
        assert "gn.gradcheck" in page.locator(":target").inner_text()
    assert [each for each in requests if not each.startswith((url, "data:", "blob:"))] == []
    assert [reply.url for reply in replies if reply.status >= 400] == []
