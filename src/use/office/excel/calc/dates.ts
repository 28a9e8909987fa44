// Dates are days since 1900, in which Excel counts a 29 February.
import { dateFromSerial } from 'numfmt';
import { numbersIn } from './statistics.ts';
import { type Functions, fail, type Grid, NUM, numberIn, Unknown, VALUE } from './values.ts';

const LAST_DAY = 2_958_465;
const DAY_MS = 86_400_000;
const UNIX_EPOCH = 25_569;

const checked = (serial: number): number => (serial < 0 || serial >= LAST_DAY + 1 ? fail(NUM) : serial);
const dayOf = (serial: number): number => Math.floor(checked(serial));

function partsOf(serial: number) {
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = dateFromSerial(checked(serial));
  return { year, month, day, hour, minute, second };
}

function serialOf(year: number, month: number, day: number): number {
  const first = Date.UTC(year, Math.trunc(month) - 1) / DAY_MS + UNIX_EPOCH;
  return checked((first < 61 ? first - 1 : first) + Math.trunc(day) - 1);
}

function endOfMonth(serial: number, later: number): number {
  const { year, month } = partsOf(serial);
  return serialOf(year, month + Math.trunc(later) + 1, 0);
}

const now = (): number => (Date.now() - new Date().getTimezoneOffset() * 60_000) / DAY_MS + UNIX_EPOCH;

function workdayTest(holidays?: Grid): (day: number) => boolean {
  const off = new Set(numbersIn(holidays ? [holidays] : []).map(dayOf));
  return (day) => checked(day) % 7 > 1 && !off.has(day);
}

/** From 1, for each way of numbering the days of a week. */
function weekday(serial: number, type: number): number {
  const first = type === 1 ? 1 : type === 2 ? 2 : type >= 11 && type <= 17 ? type - 9 : fail(NUM);
  return ((dayOf(serial) - first + 14) % 7) + 1;
}

function ISOWEEKNUM(serial: number): number {
  const thursday = dayOf(serial) - weekday(serial, 2) + 4;
  return Math.floor((thursday - serialOf(partsOf(thursday).year, 1, 1)) / 7) + 1;
}

const momentIn = (text: string): number =>
  (/\d[-/: ]|[a-z]{3}/i.test(text) ? numberIn(text) : undefined) ?? fail(VALUE);

export const DATES: Functions = {
  ...Object.fromEntries(
    (['year', 'month', 'day', 'hour', 'minute', 'second'] as const).map((part) => [
      part.toUpperCase(),
      (serial: number) => partsOf(serial)[part],
    ]),
  ),
  NOW: now,
  TODAY: () => Math.floor(now()),
  DATE: (year: number, month: number, day: number) =>
    year < 0 || year > 9999 ? NUM : serialOf(Math.trunc(year) + (year < 1900 ? 1900 : 0), month, day),
  TIME: (hour: number, minute: number, second: number) =>
    checked((Math.trunc(hour) * 3600 + Math.trunc(minute) * 60 + Math.trunc(second)) / 86_400) % 1,
  DATEVALUE: (text: string) => Math.floor(momentIn(text)),
  TIMEVALUE: (text: string) => momentIn(text) % 1,
  DAYS: (end: number, start: number) => dayOf(end) - dayOf(start),
  EOMONTH: endOfMonth,
  EDATE(serial: number, later: number) {
    const end = endOfMonth(serial, later);
    return end - Math.max(0, partsOf(end).day - partsOf(serial).day);
  },
  WEEKDAY: (serial: number, type = 1) =>
    Math.trunc(type) === 3 ? weekday(serial, 2) - 1 : weekday(serial, Math.trunc(type)),
  ISOWEEKNUM,
  WEEKNUM(serial: number, type = 1) {
    if (type === 21) return ISOWEEKNUM(serial);
    const newYear = serialOf(partsOf(serial).year, 1, 1);
    return Math.floor((dayOf(serial) - newYear + weekday(newYear, Math.trunc(type)) - 1) / 7) + 1;
  },
  DATEDIF(start: number, end: number, unit: string) {
    if (dayOf(start) > dayOf(end)) return NUM;
    const from = partsOf(start);
    const to = partsOf(end);
    const months = (to.year - from.year) * 12 + to.month - from.month - Number(to.day < from.day);
    const spans: Record<string, number> = {
      D: dayOf(end) - dayOf(start),
      M: months,
      Y: Math.floor(months / 12),
      YM: months % 12,
    };
    return spans[unit.toUpperCase()] ?? fail(new Unknown(`a3s does not calculate DATEDIF in ${unit}`));
  },
  NETWORKDAYS(start: number, end: number, holidays?: Grid) {
    const isWorkday = workdayTest(holidays);
    let count = 0;
    for (let day = dayOf(Math.min(start, end)); day <= Math.max(start, end); day++) count += Number(isWorkday(day));
    return start > end ? -count : count;
  },
  WORKDAY(start: number, days: number, holidays?: Grid) {
    const isWorkday = workdayTest(holidays);
    let day = dayOf(start);
    for (let left = Math.abs(Math.floor(days)); left > 0; left -= Number(isWorkday(day))) day += Math.sign(days);
    return day;
  },
};
