# The browser that Playwright drives the dashboard in.
have chromium || debian_packages chromium
