/* The operations of mgpt_device_type, by file. */
#ifndef MINIGPT_DEVICES_OPENCL_OPERATIONS_H
#define MINIGPT_DEVICES_OPENCL_OPERATIONS_H

#include "devices/opencl/queue.h"

/* product.c */
mgpt_status mgi_cl_multiply(mgpt_queue *queue, const mgpt_product *product);

/* elements.c. In mgi_cl_combine `a` may be absent too, and in mgi_cl_gather absent ids mean every row. */
mgpt_status mgi_cl_combine(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b, mgpt_tensor y);
mgpt_status mgi_cl_clear(mgpt_queue *queue, mgpt_tensor y);
mgpt_status mgi_cl_add_row_sums(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums);
mgpt_status mgi_cl_add_gain_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                     mgpt_tensor dgain);
mgpt_status mgi_cl_activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y);
mgpt_status mgi_cl_activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                     mgpt_tensor dx);
mgpt_status mgi_cl_drop(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y);
mgpt_status mgi_cl_gather(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y);
mgpt_status mgi_cl_scatter_add(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable);
mgpt_status mgi_cl_apply_adam(mgpt_queue *queue, const mgpt_adam_update *update);

/* rows.c */
mgpt_status mgi_cl_collect(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                           double *sum_of_squares);
mgpt_status mgi_cl_normalize(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y);
mgpt_status mgi_cl_normalize_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                      mgpt_tensor dx);
mgpt_status mgi_cl_score(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets, mgpt_tensor losses,
                         mgpt_tensor dy);

/* rotary.c */
mgpt_status mgi_cl_rotate(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y);

/* attention.c */
mgpt_status mgi_cl_attend(mgpt_queue *queue, const mgpt_attention *attention);
mgpt_status mgi_cl_attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                   mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv);

#endif
