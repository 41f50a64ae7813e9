// Loads the images and labels of samples. A `source` is the result of `Thumbnails.serve_samples`,
// optionally with `clusterLabelsUrl` and `clusterNames`.

const MAX_CACHED_ARRAY_COUNT = 40;
const MAX_CACHED_THUMBNAIL_COUNT = 4000;

// Least-recently-used caches of promises, which all components of the browser tab share.
const sampleCaches = (window.clusterlabCaches ??= { arrays: new Map(), thumbnails: new Map() });

// Returns the cached result of `load`, or undefined if it fails, as it does once a URL expires.
function getCached(cache, maxSize, key, load) {
  const promise = cache.get(key) ?? load().catch(() => void cache.delete(key));
  cache.delete(key);
  cache.set(key, promise);
  if (cache.size > maxSize) cache.delete(cache.keys().next().value);
  return promise;
}

async function fetchResponse(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`${url} returned status ${response.status}.`);
  return response;
}

// Fetches an array that media.py serves. `ArrayType` is a typed array, or Array for JSON.
function fetchArray(url, ArrayType = Int32Array) {
  if (!url) return undefined;
  return getCached(sampleCaches.arrays, MAX_CACHED_ARRAY_COUNT, url, async () => {
    const response = await fetchResponse(url);
    return ArrayType === Array ? response.json() : new ArrayType(await response.arrayBuffer());
  });
}

// Fetches one sample's byte range of the dataset's pixels, and resolves to an ImageBitmap.
function loadThumbnail({ pixelsUrl, imageShape }, index) {
  if (!pixelsUrl) return undefined;
  const key = `${pixelsUrl}#${index}`;
  return getCached(sampleCaches.thumbnails, MAX_CACHED_THUMBNAIL_COUNT, key, async () => {
    const [height, width, channelCount] = imageShape;
    const byteCount = height * width * channelCount;
    const headers = { Range: `bytes=${index * byteCount}-${(index + 1) * byteCount - 1}` };
    // The HTTP cache would send the requests for one URL one at a time.
    const response = await fetchResponse(pixelsUrl, { headers, cache: "no-store" });
    const pixels = new Uint8Array(await response.arrayBuffer());
    const rgba = new Uint8ClampedArray(4 * height * width).fill(255);
    for (let pixel = 0; pixel < height * width; pixel++) {
      for (let channel = 0; channel < 3; channel++) {
        rgba[4 * pixel + channel] = pixels[channelCount * pixel + (channel % channelCount)];
      }
    }
    return createImageBitmap(new ImageData(rgba, width, height));
  });
}

function isThumbnailCached({ pixelsUrl }, index) {
  return sampleCaches.thumbnails.has(`${pixelsUrl}#${index}`);
}

// Returns the [width, height] of a thumbnail whose longer edge is `size`.
function fitThumbnail({ imageShape: [height, width] }, size) {
  return [width, height].map((length) => (length * size) / Math.max(width, height));
}

function appendThumbnail(parent, image) {
  const { width, height } = image;
  const canvas = appendElement(parent, "canvas", { className: "cl-image", width, height });
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(image, 0, 0);
  return canvas;
}

// Resolves to the lines of text that give a sample's name, cluster and class.
async function describeSample(source, index) {
  const [names, clusterLabels, classLabels] = await Promise.all([
    fetchArray(source.namesUrl, Array),
    fetchArray(source.clusterLabelsUrl),
    fetchArray(source.classLabelsUrl),
  ]);
  const name = names?.[index];
  const clusterId = clusterLabels?.[index];
  const className = source.classNames[classLabels?.[index]];
  return [
    typeof name === "number" ? `sample ${name}` : name,
    clusterLabels && `cluster ${clusterId} ${source.clusterNames?.[clusterId] ?? ""}`.trim(),
    className && `class ${className}`,
  ].filter(Boolean);
}
