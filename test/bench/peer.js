// @ts-check
// The npm package `hbase`. Its input and output formats are those of Peer.java.
'use strict';
const http = require('node:http');
const readline = require('node:readline');
const hbase = require('hbase');

/** @typedef {{table: string, keys: number, size: number}} Job */

const KEY_DIGITS = 8;
const gateway = new URL(process.argv[2]);
const client = hbase({host: gateway.hostname, port: gateway.port});
http.globalAgent = new http.Agent({keepAlive: true, noDelay: true});

/** @type {(job: Job) => string} */
const getRandomDigits = (job) =>
    String(Math.floor(Math.random() * job.keys)).padStart(KEY_DIGITS, '0');

/** @type {(job: Job, digits: string, value: string) => boolean} */
const isExpectedValue = (job, digits, value) =>
    value.length === job.size && value.startsWith(digits);

/**
 * Each makes one call, and passes the number of keys read or written to `callback`.
 * @type {Record<string, (job: Job, callback: (error: unknown, keys: number) => void) => void>}
 */
const calls = {
    get(job, callback) {
        const digits = getRandomDigits(job);
        client.table(job.table).row(`k${digits}`).get(
            (/** @type {unknown} */ error, /** @type {{$: string}[]} */ cells) =>
                callback(
                    error || (!isExpectedValue(job, digits, cells[0].$) && 'unexpected value'), 1));
    },
    put(job, callback) {
        const digits = getRandomDigits(job);
        client.table(job.table).row(`k${digits}`).put('d:v', digits.padEnd(job.size, 'x'),
            (/** @type {unknown} */ error) => callback(error, 1));
    },
    scan(job, callback) {
        let validCount = 0;
        client.table(job.table).scan({startRow: 'k', endRow: 'l', batch: 10000, maxVersions: 1})
            .on('data', (/** @type {{key: string, $: string}} */ cell) => {
                validCount += Number(isExpectedValue(job, cell.key.slice(1), cell.$));
            })
            .on('error', callback)
            .on('end', () =>
                callback(validCount !== job.keys && 'the scan is incomplete', validCount));
    },
};

/** @type {(argv: string[]) => Promise<object>} */
async function runMeasurement([, operation, table, concurrency, duration, keys, size]) {
    const job = {table, keys: Number(keys), size: Number(size)};
    /** @type {number[]} */
    const latencies = [];
    let operations = 0;
    const cpuBefore = process.cpuUsage();
    const startMs = performance.now();
    await Promise.all(Array.from({length: Number(concurrency)}, async () => {
        for (let now; (now = performance.now()) < startMs + Number(duration) * 1000;) {
            const keyCount = await new Promise((resolve, reject) =>
                calls[operation](job, (error, count) => (error ? reject(error) : resolve(count))));
            operations += keyCount;
            latencies.push(Math.round((performance.now() - now) * 1000));
        }
    }));
    const seconds = (performance.now() - startMs) / 1000;
    const {user, system} = process.cpuUsage(cpuBefore);
    latencies.sort((a, b) => a - b);
    return {operations, seconds, cpu: (user + system) / 1e6,
        median_us: latencies[latencies.length >> 1],
        p99_us: latencies[Math.floor(latencies.length * 0.99)]};
}

(async () => {
    for await (const line of readline.createInterface({input: process.stdin})) {
        console.log(JSON.stringify(await runMeasurement(line.split(' '))));
    }
    process.exit(0);
})();
