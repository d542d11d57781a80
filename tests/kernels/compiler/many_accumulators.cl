/*!
# A loop with more accumulators than registers is split, and at width 1 they are packed.

[config]
name: many_accumulators
kernel_name: k

[test]
name: 3 or 4 trips
dimensions: 1
global_size: 9 0 0
local_size: 9 0 0
arg_out: 0 buffer int16[9] 15 55 95 135 175 215 255 282 322 362 363 403 443 366 406 446 94 \
    215 336 457 565 686 807 889 1010 1131 1135 1256 1377 1147 1268 1389 41 81 121 161 201 241 \
    281 308 348 388 389 429 469 392 432 472 174 295 416 537 645 766 887 969 1090 1211 1215 1336 \
    1457 1227 1348 1469 67 107 147 187 227 267 307 334 374 414 415 455 495 418 458 498 254 375 \
    496 617 725 846 967 1049 1170 1291 1295 1416 1537 1307 1428 1549 93 133 173 213 253 293 333 \
    360 400 440 441 481 521 444 484 524 334 455 576 697 805 926 1047 1129 1250 1371 1375 1496 \
    1617 1387 1508 1629 119 159 199 239 279 319 359 386 426 466 467 507 547 470 510 550
arg_in: 1 buffer int16[4] repeat 0 1 2 3 4 5 6 7 8 9 10 11 12
arg_in: 2 int 3
!*/

kernel void k(global int16 *out, global const int16 *in, int n) {
    int id = get_global_id(0);
    int16 sum = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int i = 0; i < n + id % 2; i++)
        sum = 3 * sum + in[i] + id;
    out[id] = sum;
}
