// Saving what is on screen. A caption saves the figures above it, with its key and its parts of class "saved".
function download(name, href) {
  element("a", { href, download: `${document.querySelector("h1").textContent}_${name}` }).click();
}
function downloadText(name, type, text) {
  download(name, URL.createObjectURL(new Blob([text], { type })));
}

{
  const PNG_SHARPNESS = 3, LINE = 18, MARGIN = 8;

  // A canvas context that adds to an SVG picture instead of painting. It still keeps the styles and the transform.
  const svgContext = (svg) => {
    const context = prepare(element("canvas"), 1, 1, 1);
    const round = (...numbers) => numbers.map((number) => Number(number.toFixed(2))).join(" ");
    const add = (tag, attributes, text = "") => {
      const node = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
      const transform = context.getTransform();
      if (!transform.isIdentity) attributes.transform = transform;
      if (context.globalAlpha < 1) attributes.opacity = round(context.globalAlpha);
      for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
      node.textContent = String(text).replace(/[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd"); // XML cannot hold these
    };
    const pen = () => ({
      fill: "none", stroke: context.strokeStyle, "stroke-width": round(context.lineWidth),
      ...(context.getLineDash().length && { "stroke-dasharray": context.getLineDash() }),
    });
    const box = (x, y, width, height) => `M${round(x, y)}h${round(width)}v${round(height)}h${round(-width)}z`;
    const write = (text, x, y, paint) => {
      const size = parseFloat(context.font.match(/[\d.]+px/));
      const drop = { middle: 0.35, top: 0.8, bottom: -0.2 }[context.textBaseline] ?? 0;
      const anchor = { center: "middle", right: "end" }[context.textAlign] ?? "start";
      add("text", { x: round(x), y: round(y + drop * size), "font-size": size, "text-anchor": anchor, ...paint }, text);
    };
    let path = "";
    return Object.assign(context, {
      beginPath: () => (path = ""),
      closePath: () => (path += "z"),
      moveTo: (...point) => (path += `M${round(...point)}`),
      lineTo: (...point) => (path += `${path ? "L" : "M"}${round(...point)}`),
      quadraticCurveTo: (...points) => (path += `Q${round(...points)}`),
      rect: (...sides) => (path += box(...sides)),
      arc: (x, y, r) => (path += `M${round(x - r, y)}a${round(r, r, 0, 1, 0, 2 * r, 0)}a${round(r, r, 0, 1, 0, -2 * r, 0)}z`),
      fill: () => add("path", { d: path, fill: context.fillStyle }),
      stroke: () => add("path", { d: path, ...pen() }),
      fillRect: (...sides) => add("path", { d: box(...sides), fill: context.fillStyle }),
      fillText: (text, x, y) => write(text, x, y, { fill: context.fillStyle }),
      strokeText: (text, x, y) => write(text, x, y, pen()),
      drawImage(image, left, top, columns, rows, x, y, width, height) {
        // Enlarged here, since many viewers would blur a small image.
        const [across, down] = [width / columns, height / rows].map((ratio) => Math.ceil(2 * ratio));
        const large = prepare(element("canvas"), Math.ceil(columns * across), Math.ceil(rows * down), 1);
        large.imageSmoothingEnabled = false;
        large.drawImage(image, left, top, columns, rows, 0, 0, large.canvas.width, large.canvas.height);
        add("image", { x, y, width, height, preserveAspectRatio: "none" });
        svg.lastChild.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", large.canvas.toDataURL());
      },
    });
  };

  // Sets the key and the notes in lines, and returns their height.
  const paintKey = (context, heading, caption, width) => {
    let x = MARGIN, y = LINE;
    const newLine = () => x > MARGIN && ([x, y] = [MARGIN, y + LINE]);
    const textWidth = (text) => context.measureText(text).width;
    const write = (text) => {
      context.fillStyle = COLOUR.ink;
      context.fillText(text, x, y);
      x += textWidth(text) + 5;
    };
    const swatch = (node) => {
      const palette = PALETTES[node.dataset.palette];
      const colours = palette ? colourTable(palette).filter((_, level) => level % 4 === 0).map((rgb) => `rgb(${rgb})`) : [];
      colours.forEach((colour, step) => Object.assign(context, { fillStyle: colour }).fillRect(x + step, y - 10, 2, 11));
      if (!palette) {
        context.beginPath();
        context.arc(x + 5, y - 4.5, 5, 0, 2 * Math.PI);
        Object.assign(context, { fillStyle: getComputedStyle(node).backgroundColor, strokeStyle: COLOUR.grey });
        context[node.className === "hollow" ? "stroke" : "fill"]();
      }
      x += palette ? 70 : 15;
    };
    const shown = (selector) => [...caption.querySelectorAll(selector)].filter((node) => !node.closest("[hidden]"));
    for (const key of shown(".key")) {
      if (x + textWidth(key.textContent) + (key.querySelector(".scale") ? 80 : 20) > width) newLine();
      for (const node of key.childNodes) node.tagName === "I" ? swatch(node) : write(node.textContent);
      x += 8;
    }
    newLine();
    let line = "";
    for (const word of [heading, ...shown(".saved")].flatMap((note) => note?.textContent.match(/\S+/g) ?? [])) {
      if (textWidth(line + word) > width - 2 * MARGIN) {
        write(line);
        newLine();
        line = "";
      }
      line += `${word} `;
    }
    write(line);
    return y + MARGIN;
  };

  const save = (canvases, caption, format) => {
    const width = canvases[0].clientWidth;
    const heading = canvases[0].previousElementSibling?.querySelector("h3");
    const keyHeight = paintKey(prepare(element("canvas"), 1, 1, 1), heading, caption, width);
    const height = canvases.reduce((sum, canvas) => sum + canvas.clientHeight, keyHeight);
    const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    const context = format === "svg" ? svgContext(svg) : prepare(element("canvas"), width, height, PNG_SHARPNESS);
    context.fillStyle = "#fff";
    context.fillRect(0, 0, width, height);
    for (const canvas of canvases) {
      context.save();
      painters.get(canvas)(context, width, canvas.clientHeight);
      context.restore();
      context.translate(0, canvas.clientHeight);
    }
    paintKey(context, heading, caption, width);
    const name = `${canvases.at(-1).id}.${format}`;
    if (format === "png") return download(name, context.canvas.toDataURL());
    const frame = { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": STYLE.fontFamily, "stroke-linejoin": "round" };
    for (const [attribute, value] of Object.entries(frame)) svg.setAttribute(attribute, value);
    downloadText(name, "image/svg+xml", new XMLSerializer().serializeToString(svg));
  };

  for (const section of document.querySelectorAll("section")) {
    const waiting = [];
    for (const node of section.querySelectorAll("canvas, .caption")) {
      if (painters.has(node)) waiting.push(node);
      else if (waiting.length) {
        const canvases = waiting.splice(0);
        const button = (format) => element("button", { className: "plain", onclick: () => save(canvases, node, format) }, format.toUpperCase());
        node.append(" ", element("span", { className: "save" }, "Save as ", button("svg"), " or ", button("png")));
      }
    }
  }
}
