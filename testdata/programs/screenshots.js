// Opens each NAME=FILE in Chromium, wide and narrow, light and dark, and keeps the pictures in a folder.
// It fails on a console message, a request, a dialog, or a page or table that is wider than its window.
// It also prints each to NAME.pdf, and keeps in NAME.txt what it shows with every group open.
const { chromium } = require("playwright-core");
const { writeFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");

async function main(folder, ...pages) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  const faults = [];
  for (const [name, file] of pages.map((page) => page.split("="))) {
    for (const width of [1280, 390]) {
      for (const colorScheme of ["light", "dark"]) {
        const label = `${name}-${width}-${colorScheme}`;
        const url = pathToFileURL(file).href;
        const page = await browser.newPage({ viewport: { width, height: 1000 }, colorScheme });
        for (const event of ["console", "pageerror", "dialog"]) {
          page.on(event, (what) => faults.push(`${label}: ${event}: ${what.text?.() ?? what}`));
        }
        page.on("request", (request) => request.url() === url || faults.push(`${label}: fetches ${request.url()}`));
        await page.goto(url);
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth || document.scripts.length > 0)) {
          faults.push(`${label}: is too wide, or has a script`);
        }
        if (await page.evaluate(() => [...document.querySelectorAll("div.scroll")].some((box) => box.scrollWidth > box.clientWidth))) {
          faults.push(`${label}: cuts off a table`);
        }
        await page.screenshot({ path: `${folder}/${label}.png`, fullPage: true });
        await page.screenshot({ path: `${folder}/${label}-top.png` });
        if (width === 1280 && colorScheme === "dark") {
          await page.pdf({ path: `${folder}/${name}.pdf`, format: "A4", margin: { top: "12mm", right: "12mm", bottom: "12mm", left: "12mm" } });
          await page.evaluate(() => document.querySelectorAll("details").forEach((group) => (group.open = true)));
          writeFileSync(`${folder}/${name}.txt`, await page.innerText("body"));
        }
        await page.close();
      }
    }
  }
  await browser.close();
  faults.forEach((fault) => console.error(fault));
  process.exitCode = faults.length > 0 ? 1 : 0;
}

main(...process.argv.slice(2));
