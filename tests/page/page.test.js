// Uses the page of `--memory-report` as a person would, in Chromium and in Firefox.
//
// TENBUF_OPT names the tool. LARGE_MODEL, if it is set, is a model with thousands of buffers.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import puppeteer from "puppeteer-core";

const OPT = process.env.TENBUF_OPT ?? "../../target/release/tenbuf-opt";
const PIPELINE = ["--bufferization-pipeline"];
const ONE_SHOT = ["--one-shot-bufferize=bufferize-function-boundaries", "--buffer-deallocation-pipeline"];

const onPath = (name) => execFileSync("which", [name], { encoding: "utf8" }).trim();
const BROWSERS = {
  // Chromium does not start as root with its sandbox.
  Chromium: () => ({ executablePath: onPath("chromium"), args: process.getuid?.() === 0 ? ["--no-sandbox"] : [] }),
  Firefox: () => ({ browser: "firefox", executablePath: onPath("firefox-esr") }),
};

const folder = mkdtempSync(join(tmpdir(), "pages"));
after(() => rmSync(folder, { recursive: true }));
const number = (text) => Number(text.replaceAll(",", ""));

for (const [name, options] of Object.entries(BROWSERS)) {
  describe(name, () => {
    let browser;
    let page;
    let errors;
    let opened = 0;
    before(async () => {
      browser = await puppeteer.launch(options());
    });
    after(() => browser.close());

    /** Opens the report of a model, and returns its JSON. */
    async function open(model, flags, width = 1300) {
      const path = join(folder, `${name}${(opened += 1)}`);
      execFileSync(OPT, [model, ...flags, `--memory-report=${path}.html`, `--memory-report=${path}.json`, "-o", `${path}.mlir`]);
      page = await browser.newPage();
      errors = [];
      page.on("pageerror", (error) => errors.push(error));
      await page.setViewport({ width, height: 1000 });
      await page.goto(pathToFileURL(`${path}.html`).href);
      return JSON.parse(readFileSync(`${path}.json`, "utf8"));
    }

    const test = (title, body) => it(title, async () => {
      await body();
      assert.deepEqual(errors, []);
      await page.close();
    });
    const text = (selector) => page.$eval(selector, (element) => element.textContent);
    const rows = (selector) => page.$$eval(`${selector} tr`, (all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
    const peak = async () => number((await page.$eval("#peak", (element) => element.title)).split(" ")[0]);
    const shows = (selector, words) => page.waitForFunction((it, wanted) => document.querySelector(it).textContent.includes(wanted), {}, selector, words);

    async function point(id, x, y) {
      const box = await (await page.$(id)).boundingBox();
      return [Math.round(box.x + box.width * x), Math.round(box.y + box.height * y)];
    }

    async function drag(id, from, to, during = async () => {}) {
      await page.mouse.move(...(await point(id, ...from)));
      await page.mouse.down();
      await page.mouse.move(...(await point(id, ...to)), { steps: 3 });
      await during();
      await page.mouse.up();
    }

    /** The bytes of the alive rows, which must be their total and what the chart has there. */
    async function aliveBytes() {
      const parts = [...(await rows("#alive tbody")), ...(await rows("#alive tfoot")).filter((row) => row.length > 1)].map((row) => number(row.at(-1)));
      const total = parts.pop();
      assert.equal(parts.reduce((sum, part) => sum + part, 0), total);
      const label = await page.$eval("#live", (canvas) => canvas.getAttribute("aria-label"));
      assert.equal(number(label.match(/: ([\d,]+) bytes/)[1]), total);
      return total;
    }

    test("opens on the op that needs most, with the buffers that fill it", async () => {
      const report = await open("network.mlir", PIPELINE);
      assert.match(await text("#model"), /network.mlir/);
      assert.match(await text("#passes"), /bufferization-pipeline/);
      assert.match(await text("#why"), /linalg.matmul, line 8 \("middle"\): 256.0 KiB/);
      const alive = await rows("#alive tbody");
      assert.deepEqual(alive.slice(0, 2).map((row) => row[2]).sort(), ['linalg.matmul, line 7 ("encoder")', 'linalg.matmul, line 8 ("middle")']);
      assert.equal(await peak(), report.functions[0].peak_bytes);
      assert.match(await text("#advice"), /minimize-peak/);
      assert.doesNotMatch(await text("main"), /position/);
      await page.click("#alive tbody tr");
      assert.match(await text("#detail"), /Written by linalg.matmul.*outs\(%zeros : !wide\) -> !wide loc/);
    });

    for (const flags of [PIPELINE, ONE_SHOT]) {
      test(`has rows that add up to the chart at every op, after ${flags[0]}`, async () => {
        const [{ live_bytes: steps }] = (await open("network.mlir", flags)).functions;
        await page.focus("#live");
        for (let step = 0; step < 12; step += 1) await page.keyboard.press("ArrowLeft");
        const totals = new Set();
        for (let step = 0; step < 12; step += 1) {
          totals.add(await aliveBytes());
          await page.keyboard.press("ArrowRight");
        }
        assert.ok(totals.size > 1 && [...totals].every((total) => steps.some(([, bytes]) => bytes === total)), [...totals].join());
      });
    }

    test("follows the fields for dynamic sizes, and keeps names as text", async () => {
      const report = await open("dynamic.mlir", [...PIPELINE, "--report-sizes=3,5"]);
      assert.equal(await peak(), report.functions[0].peak_bytes);
      assert.equal(await aliveBytes(), 2 * 3 * 5 * 4);
      await page.focus("#sizes input");
      await page.keyboard.press("End");
      await page.keyboard.type("0");
      assert.equal(await peak(), 2 * 30 * 5 * 4);
      await page.click("#buffers tbody tr");
      assert.match(await text("#detail"), /%input\[0\].*%input\[1\]/);
      await page.click("#copies tbody tr");
      assert.match(await text("#detail"), /Because/);
      assert.equal(await text("#function"), "@</script><img src=x>");
      assert.equal(await page.$("img"), null);
    });

    test("calls its figures examples if no sizes are given", async () => {
      const report = await open("dynamic.mlir", PIPELINE);
      assert.equal(report.functions[0].peak_bytes, null);
      assert.match(await text("#totals"), /Peak, for example/);
    });

    test("warns if nothing was bufferized", async () => {
      await open("network.mlir", ["--cse"]);
      assert.match(await page.$eval("#warning", (element) => (element.hidden ? "" : element.textContent)), /Nothing was bufferized/);
    });

    test("zooms in both axes, pans and goes back, and its table follows", async () => {
      await open("network.mlir", ONE_SHOT);
      const names = async () => (await rows("#buffers tbody")).map((row) => row.join());
      const all = await names();
      await drag("#map", [0.2, 0.8], [0.5, 0.88], async () => assert.ok(await (await page.$("#map + .band")).isVisible()));
      const low = await names();
      assert.ok(low.length > 0 && low.length < all.length, low.join("\n"));
      await page.keyboard.down("Shift");
      for (let step = 0; step < 9; step += 1) await drag("#map", [0.5, 0.1], [0.5, 0.9]);
      await page.keyboard.up("Shift");
      assert.notDeepEqual(await names(), low);
      await page.click("#zoom-back");
      assert.deepEqual(await names(), all);
      await page.type("#search", "decoder");
      assert.equal((await names()).length, 1);
    });

    test("keeps the selection through a double click", async () => {
      await open("network.mlir", PIPELINE);
      await page.click("#zoom-in");
      await page.click("#alive tbody tr");
      const [detail, moment] = [await text("#detail"), await text("#moment")];
      await page.evaluate(() => scrollTo(0, 0));
      await page.mouse.click(...(await point("#live", 0.9, 0.5)), { count: 2 });
      assert.deepEqual([await text("#detail"), await text("#moment")], [detail, moment]);
      assert.doesNotMatch(await text("#buffers-title"), /in view/);
    });

    test("links a call to its callee, and agrees with its menu after Back", async () => {
      const { functions } = await open("network.mlir", PIPELINE);
      await page.type("#search", "call of");
      await page.focus("#buffers tbody tr");
      await page.keyboard.press("Enter");
      await page.click("#detail a");
      await shows("#why", "linalg.exp");
      assert.equal(await peak(), functions[1].peak_bytes);
      await page.evaluate(() => history.back());
      await shows("#why", "linalg.matmul");
      assert.equal(await page.$eval("#function", (menu) => menu.selectedOptions[0].text), "@forward");
      assert.equal(await peak(), functions[0].peak_bytes);
    });

    test("gives each memory space its own peak", async () => {
      await open("network.mlir", PIPELINE);
      await page.select("#function", "2");
      await shows("#totals", "Space 3");
      assert.match(await text("#totals"), /Space 3400 B/);
      assert.match(await text("#totals"), /Space default32 B/);
    });

    test("fits 800 pixels", async () => {
      await open("network.mlir", PIPELINE, 800);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    });

    if (process.env.LARGE_MODEL) {
      test("takes a large model apart", async () => {
        await open(process.env.LARGE_MODEL, ONE_SHOT);
        assert.ok((await aliveBytes()) > 0);
        await page.click("#alive tbody tr");
        for (let step = 0; step < 7; step += 1) await page.click("#zoom-in");
        const [inView, all] = (await text("#buffers-title")).match(/[\d,]+/g).map(number);
        assert.ok(inView > 0 && inView < all / 20, `${inView} of ${all}`);
      });
    }
  });
}
